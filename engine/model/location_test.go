package model

import (
	"testing"
)

func TestDescribeArtifact(t *testing.T) {
	for want, l := range map[string]*Location{
		"absent":                 nil,
		"blob:k":                 {Blob: &BlobLocation{Key: "k"}},
		"blob:shared/k":          {S3: &S3Location{Key: "k"}},
		"raw:2 bytes":            {Raw: new("hi")},
		"https://host/f":         {HTTP: &HTTPLocation{URL: "https://a:b@host/f?sig=c"}},
		"s3://b/k":               {S3: &S3Location{Endpoint: "s3.amazonaws.com", Bucket: "b", Key: "k"}},
		"s3://b/k at minio:9000": {S3: &S3Location{Endpoint: "minio:9000", Bucket: "b", Key: "k"}},
		"git:https://host/r#v1":  {Git: &GitLocation{Repo: "https://token@host/r", Revision: "v1"}},
	} {
		if got := DescribeArtifact(Artifact{Location: l}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
