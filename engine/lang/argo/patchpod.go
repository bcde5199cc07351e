package argo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/argo/syntax"
	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// Frame returns the part of a pod that no patch changes.
func Frame(pod *model.Pod) model.Pod {
	frame := *pod
	frame.Containers = each(pod.Containers, func(c model.Container) model.Container {
		return model.Container{Name: c.Name, Source: c.Source, After: c.After}
	})
	frame.Init, frame.Sidecars, frame.Volumes, frame.PullSecrets, frame.HostAliases = nil, nil, nil, nil, nil
	frame.ServiceAccount, frame.Arch, frame.GraceSeconds, frame.Patch = "", "", nil, nil
	return frame
}

// PatchPod makes the pod of a step that is starting, from its Frame with the tags filled. It fills all other tags
// itself, each once, and refuses what Compile would. It also returns the pod's activeDeadlineSeconds, if any.
func PatchPod(frame *model.Pod, patch *model.PodPatch, fill func(string) (string, error)) (*model.Pod, string, error) {
	report := &document.Report{}
	s := scope{compiler: newCompiler(newLibrary(nil, newOffered(Options{})), report), unchecked: true}
	s.constants, s.unfilled = strings.NewReplacer(), map[*document.Node]error{}
	// A text that cannot be filled is an error only if it is used: the workflow's volumes are not for every template.
	fillIfPossible := func(text document.Text) string {
		filled, err := fill(text.Value)
		if err != nil {
			s.unfilled[text.At] = err
			return text.Value
		}
		return filled
	}
	base := document.ReadOne(model.File{Data: []byte(patch.Base)}, report)
	if base == nil {
		return nil, "", firstError(s.compiler)
	}
	// A tag that gives 3.10 where text is wanted has given text.
	base = base.AsTyped().MapTexts(fillIfPossible)
	patched := base
	for _, text := range patch.Texts {
		filled, err := fill(text)
		if err != nil {
			return nil, "", fmt.Errorf("podSpecPatch: %w", err)
		}
		root, problems := document.ReadEmbedded(filled, base, strings.NewReplacer())
		if problems != nil {
			return nil, "", errors.New("podSpecPatch, with its tags filled: " + problems[0].Message)
		}
		patched = s.applyPatch(frame, patched, root)
	}
	f := furnisher{
		scope: s, spec: document.DecodeLeniently[syntax.PodSpec](patched, &document.Report{}),
		fields: func() map[string]string { return patch.Fields }, fill: fillIfPossible,
	}
	f.checkImages(base)
	pod, deadline := f.furnish(frame), f.count("activeDeadlineSeconds", f.spec.ActiveDeadlineSeconds.Text)
	return pod, deadline, firstError(s.compiler)
}

func firstError(c *compiler) error {
	if problems := c.errors(); len(problems) > 0 {
		return errors.New("the pod, with its podSpecPatch: " + problems[0].Message)
	}
	return nil
}
