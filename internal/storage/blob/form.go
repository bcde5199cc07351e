package blob

// Form lets whoever has it store blobs under one prefix, for a while. Each takes a
// multipart POST to URL of its key, the Fields, and then the file.
type Form struct {
	URL    string            `json:"url"`
	Fields map[string]string `json:"fields"`
}
