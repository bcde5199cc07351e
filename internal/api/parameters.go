package api

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stile-workflows/stile/engine/model"
)

// Parameters are a JSON object, in its order. A value that is not a string stands for its JSON.
type Parameters []model.Parameter

// MarshalJSON implements json.Marshaler.
func (p Parameters) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(p))
	for i, parameter := range p {
		member, err := json.Marshal(map[string]string{parameter.Name: parameter.Value})
		if err != nil {
			return nil, err
		}
		members[i] = member[1 : len(member)-1]
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Parameters) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	} else if start != json.Delim('{') {
		return errors.New(`parameters are an object, such as {"version": "1.4"}`)
	}
	for decoder.More() {
		var raw json.RawMessage
		name, err := decoder.Token()
		if err := errors.Join(err, decoder.Decode(&raw)); err != nil {
			return err
		}
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw) // it has just been decoded
		parameter := model.Parameter{Value: compact.String()}
		parameter.Name, _ = name.(string)
		if raw[0] == '"' {
			_ = json.Unmarshal(raw, &parameter.Value)
		}
		*p = append(*p, parameter)
	}
	return nil
}

// Schema implements huma.SchemaProvider.
func (Parameters) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true, Description: "Values by name. One that is not a string stands for its JSON."}
}
