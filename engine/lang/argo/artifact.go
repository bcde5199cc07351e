package argo

import (
	"path"
	"slices"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/model"
)

// hasLocation reports whether the artifact says where it is. As in Argo, a location with no URL or key is none.
func hasLocation(a syntax.Artifact) bool {
	return len(locationsOf(a)) > 0
}

// locationsOf returns the keys of the artifact's locations. The first is the one that counts.
func locationsOf(a syntax.Artifact) []string {
	return slices.DeleteFunc(slices.Clone(syntax.Locations), func(key string) bool {
		switch location := a.At.Get(key); key {
		case "http", "artifactory":
			return location.TextOf("url") == ""
		case "s3":
			return location.TextOf("key") == ""
		default:
			return location == nil
		}
	})
}

// artifacts compiles a list, with a further check of each entry.
func (s scope) artifacts(what string, written []syntax.Artifact, check func(syntax.Artifact, *model.Artifact)) []model.Artifact {
	var artifacts []model.Artifact
	names := s.taggedNamespace(what, valueName)
	for _, a := range written {
		if names.declare(a.Name, a.At) {
			artifact := s.artifact(a)
			check(a, &artifact)
			artifacts = append(artifacts, artifact)
		}
	}
	return artifacts
}

func (s scope) artifactArguments(written []syntax.Artifact, needSource bool) []model.Artifact {
	passing := s
	passing.passed = true
	return s.artifacts("artifact", written, func(a syntax.Artifact, artifact *model.Artifact) {
		passing.text(a.From)
		if needSource && artifact.From == "" && artifact.FromExpression == "" && !hasLocation(a) {
			s.report.Errorf(a.At, "the artifact %q needs from, or a location such as s3, http, git or raw", artifact.Name)
		}
	})
}

func (s scope) inputArtifacts() []model.Artifact {
	return s.artifacts("input artifact", s.template.Inputs.Artifacts, func(a syntax.Artifact, artifact *model.Artifact) {
		s.relocate(artifact, false)
		s.forbid(a.At, "belongs in the arguments of the step that calls this template", "from")
		s.checkPath(a)
	})
}

func (s scope) outputArtifacts() []model.Artifact {
	return s.artifacts("output artifact", s.template.Outputs.Artifacts, func(a syntax.Artifact, artifact *model.Artifact) {
		artifact.GlobalName = s.export("artifacts", a.GlobalName)
		s.relocate(artifact, artifact.Path != "")
		s.checkPath(a)
	})
}

func (s scope) checkPath(a syntax.Artifact) {
	switch {
	case s.template.isGroup():
		s.forbid(a.At, "is only for the artifacts of a script or a container", "path")
	case s.template.isPod():
		s.require(a.At, "an artifact of a "+s.template.body+" template", "path")
		if slices.Contains(strings.Split(path.Clean(a.Path.Value), "/"), "..") {
			s.report.Refuse(a.Path.At, "a path that leads out of the working folder with ..", "give an absolute path, or one inside that folder")
		}
	}
}

func (s scope) artifact(a syntax.Artifact) model.Artifact {
	s.atMostOne(a.At, "from", "fromExpression")
	if a.Mode != nil && (*a.Mode < 0 || *a.Mode > 0o7777) {
		s.report.Errorf(a.At.Get("mode"), "mode must be a file mode, such as 0755")
	}
	artifact := model.Artifact{
		Name: a.Name.Value, Path: s.text(a.Path), SubPath: s.text(a.SubPath), Optional: a.Optional,
		From: s.text(a.From), FromExpression: s.expression(a.FromExpression), Location: s.location(a),
		Mode: convert[uint32](a.Mode), RecurseMode: a.RecurseMode,
	}
	switch archive := a.Archive; {
	case archive.None != nil:
		artifact.Archive = model.ArchiveNone
	case archive.Zip != nil:
		artifact.Archive = model.ArchiveZip
	case archive.Tar != nil:
		artifact.Archive, artifact.CompressionLevel = model.ArchiveTar, archive.Tar.CompressionLevel
	}
	return artifact
}

func (s scope) location(a syntax.Artifact) *model.Location {
	keys := locationsOf(a)
	if len(keys) == 0 {
		return nil
	}
	for _, key := range keys[1:] {
		s.report.Warnf(a.At.Key(key), "%s has no effect, since the artifact also has %s", key, keys[0])
	}
	switch keys[0] {
	case "raw":
		return &model.Location{Raw: new(s.text(a.Raw.Data))}
	case "http":
		return &model.Location{HTTP: s.httpLocation(a.HTTP)}
	case "artifactory":
		from := a.Artifactory
		return &model.Location{HTTP: s.httpLocation(&syntax.HTTPArtifact{URL: from.URL, Auth: syntax.HTTPAuth{Basic: from.BasicAuth}})}
	case "s3":
		return &model.Location{S3: s.s3Location(a.S3)}
	case "git":
		return &model.Location{Git: s.gitLocation(a.Git)}
	default:
		return nil // it has been refused
	}
}

func (s scope) httpLocation(from *syntax.HTTPArtifact) *model.HTTPLocation {
	auth := from.Auth
	location := &model.HTTPLocation{
		URL: s.text(from.URL), Headers: each(from.Headers, s.header),
		Username: s.keyRef(auth.Basic.Username), Password: s.keyRef(auth.Basic.Password),
		ClientCert: s.keyRef(auth.ClientCert.Cert), ClientKey: s.keyRef(auth.ClientCert.Key),
	}
	if grant := auth.OAuth2; grant != nil {
		location.OAuth2 = &model.OAuth2{
			ClientID: s.keyRef(grant.ClientID), ClientSecret: s.keyRef(grant.ClientSecret), TokenURL: s.keyRef(grant.TokenURL),
			Scopes: each(grant.Scopes, s.text), Params: s.pairs(grant.Params),
		}
	}
	return location
}

func (s scope) s3Location(from *syntax.S3) *model.S3Location {
	return &model.S3Location{
		Endpoint: s.text(from.Endpoint), Insecure: from.Insecure, Region: s.text(from.Region),
		Bucket: s.text(from.Bucket), Key: s.text(from.Key), RoleARN: s.text(from.RoleARN),
		AccessKey: s.keyRef(from.AccessKey), SecretKey: s.keyRef(from.SecretKey), SessionToken: s.keyRef(from.SessionToken),
		CreateBucket: from.CreateBucket != nil,
	}
}

func (s scope) gitLocation(from *syntax.Git) *model.GitLocation {
	s.require(from.At, "a git artifact", "repo")
	return &model.GitLocation{
		Repo: s.text(from.Repo), Revision: s.text(from.Revision), Branch: s.text(from.Branch), SingleBranch: from.SingleBranch,
		Depth: from.Depth, Fetch: each(from.Fetch, s.text), DisableSubmodules: from.DisableSubmodules,
		Username: s.keyRef(from.Username), Password: s.keyRef(from.Password), SSHKey: s.keyRef(from.SSHKey),
		IgnoreHostKey: from.IgnoreHostKey, InsecureSkipTLS: from.InsecureSkipTLS,
	}
}

func (s scope) pairs(written []syntax.Pair) map[string]string {
	var pairs map[string]string
	for _, pair := range written {
		pairs = put(pairs, pair.Key.Value, s.text(pair.Value))
	}
	return pairs
}

// keyRef compiles a reference to a secret or a ConfigMap, which may be absent.
func (s scope) keyRef(ref *syntax.KeyRef) *model.KeyRef {
	if ref == nil {
		return nil
	}
	return &model.KeyRef{Name: s.text(ref.Name), Key: s.text(ref.Key), Optional: ref.Optional}
}
