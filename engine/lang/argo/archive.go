package argo

import (
	"path"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// relocate applies the template's archiveLocation to an artifact that has only a key or, if it is saved, no location.
func (s scope) relocate(artifact *model.Artifact, saved bool) {
	archive, own := s.template.ArchiveLocation, artifact.Location
	hasOnlyKey := own != nil && own.S3 != nil && own.S3.Bucket == ""
	if !s.template.isPod() || !hasOnlyKey && (own != nil || !saved) {
		return
	}
	if archive.Foreign != nil {
		s.report.Refuse(s.template.At.Key("archiveLocation"), "an archiveLocation other than s3",
			"use s3, or remove it to have stile keep the artifacts")
	}
	if archive.S3 == nil || archive.S3.Bucket.Value == "" {
		return
	}
	location := s.s3Location(archive.S3)
	switch {
	case hasOnlyKey:
		location.Key = own.S3.Key
	case location.Key == "": // which for Argo is no location
		return
	default:
		location.Key = strings.TrimSuffix(location.Key, "/") + "/" + archiveName(artifact)
	}
	artifact.Location = &model.Location{S3: location}
}

// archiveName is what Argo calls an artifact's file.
func archiveName(artifact *model.Artifact) string {
	switch artifact.Archive {
	case model.ArchiveNone:
		return path.Base(artifact.Path)
	case model.ArchiveZip:
		return artifact.Name + ".zip"
	default:
		return artifact.Name + ".tgz"
	}
}
