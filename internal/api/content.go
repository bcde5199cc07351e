package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

type valueInput struct {
	RunPath
	OfTry
	Ranged
	Node string `query:"node" doc:"An id, a full name or a display name. By default, the run itself."`
	Path string `query:"path" doc:"inputs.parameters.NAME, outputs.parameters.NAME or outputs.result. By default, the whole node or run as JSON."`
}

func (s *server) contentRoutes() {
	handle(s, GetValue, s.getValue)
	handle(s, GetArtifact, s.getArtifact)
}

func (s *server) getValue(ctx context.Context, in *valueInput) (*huma.StreamResponse, error) {
	document, inputs, outputs, err := s.whole(ctx, in)
	if err != nil {
		return nil, err
	}
	var content []byte
	kind := "text/plain; charset=utf-8"
	if in.Path == "" {
		kind = "application/json"
		content, err = json.Marshal(document)
	} else {
		content, err = pick(in.Path, inputs, outputs)
	}
	return stream(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", kind)
		w.Header().Set("ETag", `"`+codec.Hash(content)+`"`)
		s.serveBytes(w, r, bytes.NewReader(content))
	}), err
}

func (s *server) whole(ctx context.Context, in *valueInput) (document any, inputs view.Values, outputs view.Outputs, err error) {
	if in.Node != "" {
		node, err := s.Service.Node(ctx, in.Name, runs.NodeRef{Node: in.Node, Try: in.Try})
		if err != nil {
			return nil, inputs, outputs, err
		}
		return node, node.Inputs, node.Outputs, nil
	}
	run, err := s.Service.Get(ctx, in.Name, runs.NodePage{Limit: 1, Try: in.Try})
	if err != nil {
		return nil, inputs, outputs, err
	}
	run.Status.Nodes, run.Metadata.Continue = nil, ""
	return run, run.Spec.Arguments, view.Outputs{Values: run.Status.Outputs}, nil
}

func pick(path string, inputs view.Values, outputs view.Outputs) ([]byte, error) {
	if path == "outputs.result" && outputs.Result != nil {
		return []byte(*outputs.Result), nil
	}
	side, name, _ := strings.Cut(path, ".parameters.")
	values := model.Values{Parameters: map[string]view.Values{"inputs": inputs, "outputs": outputs.Values}[side].Parameters}
	if value, ok := values.Parameter(name); ok {
		return []byte(value), nil
	}
	return nil, runs.Errorf(runs.ErrNotFound, "there is no value %q; a path is inputs.parameters.NAME, outputs.parameters.NAME or outputs.result", path)
}
