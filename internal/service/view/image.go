package view

// Image is what became of an image in a run. One of Digest and NotUsed is set.
type Image struct {
	Image string `json:"image"`
	// Digest is the version that all steps of the run get.
	Digest string `json:"digest,omitempty"`
	// NotUsed says why steps ran without the image.
	NotUsed string `json:"notUsed,omitempty"`
}
