package executor_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor"
)

// named answers with its name, or panics if that is "panic".
type named string

func (n named) Execute(context.Context, *model.Task, func(string)) model.Result {
	if n == "panic" {
		panic("hunter2")
	}
	return model.Result{Verdict: model.Verdict{Phase: model.Succeeded, Message: string(n)}}
}

func TestRouter(t *testing.T) {
	all := executor.Router{model.KindPod: named("pod"), model.KindHTTP: named("http"), model.KindLambda: named("lambda"), model.KindModule: named("module")}
	for _, c := range []struct {
		router  executor.Router
		action  model.Action
		phase   model.Phase
		message string
	}{
		{all, model.Action{Pod: &model.Pod{}}, model.Succeeded, "pod"},
		{all, model.Action{HTTP: &model.HTTP{}}, model.Succeeded, "http"},
		{all, model.Action{Lambda: &model.Lambda{}}, model.Succeeded, "lambda"},
		{all, model.Action{Module: &model.Module{}}, model.Succeeded, "module"},
		{all, model.Action{Suspend: &model.Suspend{}}, model.Error, "a Suspend step cannot run here"},
		{executor.Router{}, model.Action{Pod: &model.Pod{}}, model.Error, "a Pod step cannot run here"},
		{executor.Router{model.KindPod: named("panic")}, model.Action{Pod: &model.Pod{}}, model.Error, "a fault in stile"},
	} {
		got := c.router.Execute(t.Context(), &model.Task{Action: c.action}, nil)
		if got.Phase != c.phase || !strings.HasPrefix(got.Message, c.message) || strings.Contains(got.Message, "hunter2") {
			t.Errorf("got %+v, want %s %q", got.Verdict, c.phase, c.message)
		}
	}
}
