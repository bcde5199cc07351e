package secret

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stile-workflows/stile/engine/model"
)

// References lists, once each, the secrets that a task names. An empty Key is
// all keys. One is Optional only if every use of it is.
func References(task *model.Task) []model.KeyRef {
	var refs references
	if operation := task.Action.Operation(); operation != nil {
		refs.add(operation.Secrets()...)
	}
	for _, a := range slices.Concat(task.Inputs, task.Artifacts) {
		if a.Location != nil {
			refs.addLocation(a.Location)
		}
	}
	return refs
}

// Collect reads a task's References, to hand them to a runner.
func Collect(ctx context.Context, source Source, task *model.Task) (Static, error) {
	collected := Static{}
	for _, ref := range References(task) {
		values, err := lookUp(ctx, source, ref)
		switch {
		case ref.Optional && errors.Is(err, ErrNotFound):
		case err != nil:
			return nil, err
		case collected[ref.Name] == nil:
			collected[ref.Name] = values
		default:
			maps.Copy(collected[ref.Name], values)
		}
	}
	return collected, nil
}

func lookUp(ctx context.Context, source Source, ref model.KeyRef) (map[string]string, error) {
	if ref.Key == "" {
		return source.All(ctx, ref.Name)
	}
	value, err := source.Get(ctx, ref.Name, ref.Key)
	return map[string]string{ref.Key: value}, err
}

type references []model.KeyRef

func (r *references) add(refs ...*model.KeyRef) {
	for _, ref := range refs {
		if ref == nil {
			continue
		}
		i := slices.IndexFunc(*r, func(seen model.KeyRef) bool { return seen.Name == ref.Name && seen.Key == ref.Key })
		if i < 0 {
			*r = append(*r, *ref)
		} else if !ref.Optional {
			(*r)[i].Optional = false
		}
	}
}

func (r *references) addLocation(l *model.Location) {
	if h := l.HTTP; h != nil {
		r.add(model.HeaderSecrets(h.Headers)...)
		r.add(h.Username, h.Password, h.ClientCert, h.ClientKey)
		if o := h.OAuth2; o != nil {
			r.add(o.ClientID, o.ClientSecret, o.TokenURL)
		}
	}
	if s := l.S3; s != nil && s.Bucket != "" {
		r.add(s.AccessKey, s.SecretKey, s.SessionToken)
	}
	if g := l.Git; g != nil {
		r.add(g.Username, g.Password, g.SSHKey)
	}
}
