package kudo

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// PipeArtifact names the output of Generate that holds a Pipe task's file, by its index.
func PipeArtifact(index int) string { return "file" + strconv.Itoa(index) }

type writtenContainer struct {
	Image      text              `key:"image"`
	Command    []document.Scalar `key:"command"`
	Args       []document.Scalar `key:"args"`
	WorkingDir text              `key:"workingDir"`
	Env        []struct {
		Name  text             `key:"name"`
		Value document.Scalar  `key:"value"`
		_     document.Refused `key:"valueFrom" instead:"give the variable a value"`
	} `key:"env"`
	Mounts []struct {
		Name text           `key:"name"`
		Path text           `key:"mountPath"`
		_    *document.Node `key:"readOnly subPath"`
	} `key:"volumeMounts"`
	_ document.Refused `key:"envFrom" instead:"give each variable a value"`
	_ *document.Node   `key:"name imagePullPolicy resources securityContext terminationMessagePath terminationMessagePolicy"`
}

// Generate runs the one init container of a Pipe task's pod as a step, with the files as its outputs.
func (c Context) Generate(task model.OperatorTask) (Leaf, error) {
	l, report := newLeaf("generate"), &document.Report{}
	_, roots, err := c.documents(task.Pod)
	if err != nil {
		return l, err
	}
	pod := cmp.Or(roots...).Get("spec")
	containers := document.Decode[[]writtenContainer](pod.Get("initContainers"), report)
	for _, problem := range report.Problems() {
		if !problem.Warning {
			return l, errors.New(problem.String())
		}
	}
	if len(containers) != 1 || containers[0].Image.Value == "" || len(containers[0].Mounts) != 1 || pod.Get("containers") != nil {
		return l, fmt.Errorf("%s: a pipe pod has no containers, and one init container with an image and one volume for its files", task.Pod)
	}
	written := containers[0]
	container := model.Container{
		Image: l.data(written.Image.Value), WorkingDir: l.data(written.WorkingDir.Value),
		Mounts: []model.Mount{{Volume: "files", Path: l.data(written.Mounts[0].Path.Value)}},
	}
	for _, word := range written.Command {
		container.Command = append(container.Command, l.data(word.Value))
	}
	for _, word := range written.Args {
		container.Args = append(container.Args, l.data(word.Value))
	}
	for _, variable := range written.Env {
		container.Env = append(container.Env, model.EnvVar{Name: l.data(variable.Name.Value), Value: l.data(variable.Value.Value)})
	}
	for i, file := range task.Pipes {
		output := model.Artifact{Name: PipeArtifact(i), Path: l.data(file.Path), Confidential: file.Kind == "Secret"}
		l.Template.Outputs.Artifacts = append(l.Template.Outputs.Artifacts, output)
	}
	l.Template.Retry = &transient
	return l.run(container, model.Volume{Name: "files", Kind: model.VolumeOfStep}), nil
}

// Keep makes a Secret or a ConfigMap of its input artifact model.PipeInput.
func (c Context) Keep(task string, file model.PipeFile) (Leaf, model.Resource) {
	resource := model.Resource{APIVersion: "v1", Kind: file.Kind, Name: c.pipeName(task, file)}
	l := c.install("keep", model.InstallApply, ManifestOf([]model.Resource{resource}))
	l.Template.Action.Pod.Kube.Install.Data = &model.PipeFile{Path: path.Base(file.Path), Kind: file.Kind, Env: file.Env}
	l.Template.Inputs.Artifacts = []model.Artifact{{Name: model.PipeInput, Path: model.PipeInput}}
	return l, resource
}

// IsPiped reports whether a resource is one that a Pipe task of this instance would make.
func IsPiped(r model.Resource, instance string) bool {
	parts := strings.Split(r.Name, ".")
	return (r.Kind == "Secret" || r.Kind == "ConfigMap") && len(parts) == 6 && parts[0] == notInName.ReplaceAllString(instance, "")
}
