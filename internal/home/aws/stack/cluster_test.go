package stack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
)

func kubeTask(kube model.Kube) *model.Task {
	return &model.Task{Action: model.Action{Pod: &model.Pod{Containers: []model.Container{{Name: model.MainContainer}}, Kube: &kube}}}
}

func TestAResourceTemplateNeedsTheCluster(t *testing.T) {
	task, properties := kubeTask(model.Kube{Resource: &model.ResourceAction{Verb: "get"}}), stack.Properties{}
	program := &model.Program{Templates: map[string]*model.Template{"main": {Action: &task.Action}}}
	findings := properties.Settings().Review(program)
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "the property Cluster") {
		t.Fatalf("got %+v", findings)
	}
	properties.Add(findings[0].Need)
	if err := properties.Settings().Check(task); err != nil {
		t.Error(err)
	}
}

func TestOnlyTheClustersStepsGetItsSecret(t *testing.T) {
	settings := (&stack.Properties{
		Cluster: &stack.Cluster{Secret: "eks", Context: "prod", Runner: "tools"},
		Runners: []stack.RunnerProperties{{Name: "tools", LayerARNs: []string{"arn"}}},
	}).Settings()
	installWith := func(command string) *model.Task {
		return kubeTask(model.Kube{Install: &model.InstallAction{}, Cluster: model.Cluster{Command: []string{command}}})
	}
	for task, want := range map[*model.Task]string{
		kubeTask(model.Kube{Resource: &model.ResourceAction{}}): "tools [{eks config false}] [kubectl --context=prod]",
		installWith("kubectl"): "tools [{eks config false}] [kubectl --context=prod]",
		installWith("cat"):     "default [] [cat]",
	} {
		runner, err := settings.RunnerFor(task)
		if err != nil {
			t.Fatal(err)
		}
		placed := settings.WithCluster(task)
		if got := fmt.Sprint(runner.Name, " ", secret.References(placed), placed.Action.Pod.Kube.Cluster.Command); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if err := settings.Check(task); err != nil || len(secret.References(task)) > 0 {
			t.Errorf("the task itself has changed, or is refused: %v", err)
		}
	}
}
