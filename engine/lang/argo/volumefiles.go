package argo

import (
	"cmp"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// joined returns a volume with the files of all the parts.
func joined(parts []model.Volume) model.Volume {
	if len(parts) == 1 {
		return parts[0]
	}
	return model.Volume{Kind: model.VolumeProjected, Parts: parts}
}

// keyFiles compiles the files of a secret or a ConfigMap. An item with a mode of its own, or whose key is
// placed twice, takes a further part.
func (f furnisher) keyFiles(kind model.VolumeKind, name document.Text, files syntax.KeyFiles) []model.Volume {
	ref := &syntax.KeyRef{Place: files.Place, Name: name, Optional: files.Optional}
	common := model.Volume{Kind: kind, Source: f.keyRef(ref), Mode: f.mode(files.DefaultMode, name.At)}
	if kind == model.VolumeConfigMap {
		f.configMap(ref, false)
	}
	var further []model.Volume
	for _, item := range files.Items {
		key, path := f.text(item.Key), f.text(item.Path)
		if _, placed := common.Files[key]; item.Mode == nil && !placed {
			common.Files = put(common.Files, key, path)
			continue
		}
		part := common
		part.Files, part.Mode = map[string]string{key: path}, cmp.Or(f.mode(item.Mode, item.Path.At), common.Mode)
		further = append(further, part)
	}
	if common.Files == nil && further != nil {
		return further
	}
	return append([]model.Volume{common}, further...)
}

func (f furnisher) fieldFiles(written syntax.FieldsVolume) []model.Volume {
	return each(written.Items, func(item syntax.FieldFile) model.Volume {
		text := ""
		switch {
		case item.Field != nil:
			text = f.podField(item.Field)
		case item.Resource != nil:
			text = f.resourceField(item.Resource, model.MainContainer)
		}
		mode := f.mode(cmp.Or(item.Mode, written.DefaultMode), item.Path.At)
		return model.Volume{Kind: model.VolumeText, Texts: map[string]string{f.text(item.Path): text}, Mode: mode}
	})
}

func (f furnisher) projections(written *syntax.ProjectedVolume) (parts []model.Volume) {
	for _, source := range written.Sources {
		if from := source.Secret; from != nil {
			parts = append(parts, f.keyFiles(model.VolumeSecret, from.Name, from.KeyFiles)...)
		}
		if from := source.ConfigMap; from != nil {
			parts = append(parts, f.keyFiles(model.VolumeConfigMap, from.Name, from.KeyFiles)...)
		}
		if from := source.DownwardAPI; from != nil {
			parts = append(parts, f.fieldFiles(*from)...)
		}
		if source.Foreign != nil {
			f.report.Refuse(source.At, "a token or a certificate that a cluster issues", "put it in a secret")
		}
	}
	for i := range parts {
		parts[i].Mode = cmp.Or(parts[i].Mode, f.mode(written.DefaultMode, written.Sources[0].At))
	}
	return parts
}

func (f furnisher) mode(mode *int, near *document.Node) *uint32 {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		f.report.ErrorIfReachedf(near, "the mode %d is not from 0 to 0777; an octal one starts with 0", *mode)
	}
	return convert[uint32](mode)
}
