package syntax

import "github.com/stile-workflows/stile/engine/lang/document"

// Resource acts on an object of a Kubernetes cluster.
type Resource struct {
	document.Place
	Action            text            `key:"action"`
	Flags             []text          `key:"flags"`
	Manifest          text            `key:"manifest"`
	ManifestFrom      *ManifestSource `key:"manifestFrom"`
	MergeStrategy     text            `key:"mergeStrategy"`
	SetOwnerReference bool            `key:"setOwnerReference"`
	SuccessCondition  text            `key:"successCondition"`
	FailureCondition  text            `key:"failureCondition"`
}

// ManifestSource names the input artifact that holds a manifest.
type ManifestSource struct {
	document.Place
	Artifact Artifact `key:"artifact"`
}
