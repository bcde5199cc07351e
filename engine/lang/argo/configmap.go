package argo

import (
	"encoding/base64"
	"maps"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// configMap compiles a reference, which may be absent, and takes the data that it can reach into the Program.
func (s scope) configMap(ref *syntax.KeyRef, hasDefault bool) *model.KeyRef {
	if ref == nil {
		return nil
	}
	name, key, needed := ref.Name.Value, ref.Key.Value, !hasDefault && !ref.Optional
	if hasTags(name) {
		for _, m := range s.library.matching(syntax.KindConfigMap, name) {
			s.loadConfigMap(m)
		}
	} else if m := s.library.find(syntax.KindConfigMap, name); m != nil {
		data := s.loadConfigMap(m)
		if _, found := data[key]; needed && !found && key != "" && !hasTags(key) {
			s.report.Warnf(ref.Key.At, "ConfigMap %q has no key %q%s", name, key, s.report.Suggest(key, maps.Keys(data)))
		}
	} else if needed {
		s.report.Warnf(ref.At.Key("name"), "%s", s.library.absence(syntax.KindConfigMap, name, s.report))
	}
	return s.keyRef(ref)
}

func (c *compiler) loadConfigMap(m *manifest) map[string]string {
	if c.configMaps[m.name] == nil {
		c.report.Add(m.problems...)
		c.configMaps[m.name] = map[string]string{}
		written := document.Decode[syntax.ConfigMap](m.root, c.report)
		for key, text := range written.BinaryData {
			data, err := base64.StdEncoding.DecodeString(text.Value)
			if err != nil {
				c.report.Errorf(text.At, "binaryData must be base64: %v", err)
			}
			c.configMaps[m.name][key] = string(data)
		}
		for key, text := range written.Data {
			c.configMaps[m.name][key] = text.Value
		}
	}
	return c.configMaps[m.name]
}

func (c *compiler) lintConfigMap(m *manifest) {
	c.loadConfigMap(m)
	if m.name == "" {
		c.report.Errorf(m.root.Key("metadata"), "a ConfigMap needs metadata.name")
	}
}
