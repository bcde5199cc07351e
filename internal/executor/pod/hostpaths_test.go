package pod

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestHostStepsWithOnePathGetTheirOwnFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, writeFile(dir+"/out/users", "", 0o644))
	var steps sync.WaitGroup
	for i := range 4 {
		r := newRig(t, RuntimeHost) // each as in a process, and a home, of its own
		source := r.task(shell(fmt.Sprintf("mkdir d; touch d/in%d", i)))
		source.Artifacts = []model.Artifact{{Name: "d", Path: "d"}}
		task := r.task(shell(fmt.Sprintf("cd %s; ls in > value; touch out/out%d; sleep 0.05", dir, i)))
		task.Name, task.Inputs = fmt.Sprintf("demo[0].step(%d:x)", i), r.run(source).Outputs.Artifacts
		task.Inputs[0].Path = dir + "/in"
		task.Files = []model.OutputFile{{Name: "p", Path: dir + "/value"}}
		task.Artifacts = []model.Artifact{{Name: "out", Path: dir + "/out"}}
		steps.Go(func() {
			outputs := r.run(task).Outputs
			equal(t, "the parameter", fmt.Sprint(outputs.Parameters), fmt.Sprintf("[{p in%d}]", i))
			list := r.task(shell("echo $(ls got)"))
			for _, saved := range outputs.Artifacts {
				saved.Path = "got"
				list.Inputs = append(list.Inputs, saved)
			}
			equal(t, "the artifact", r.printed(r.run(list)), fmt.Sprintf("out%d users\n", i))
		})
	}
	steps.Wait()
	kept, _ := os.ReadDir(dir + "/out")
	equal(t, "files that the steps wrote, and the user's", len(kept), 5)

	r := newRig(t, RuntimeHost)
	task := r.task(shell("true"))
	task.Files = []model.OutputFile{{Name: "stale", Path: dir + "/value"}, {Name: "users", Path: dir + "/out/users"}}
	equal(t, "the parameters of a step that wrote none", fmt.Sprint(r.run(task).Outputs.Parameters), "[{users }]")
}

func TestItemsThatAppendToOneParameterGetTheirOwnValues(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, RuntimeHost), t.TempDir()
	must(t, writeFile(dir+"/users", "-", 0o644))
	for i, users := range []string{"-0", "-01"} {
		task := r.task(shell(fmt.Sprintf("cd %s; printf %d | tee -a new >> users", dir, i)))
		task.Name = fmt.Sprintf("demo[0].step(%d:x)", i)
		task.Files = []model.OutputFile{{Name: "new", Path: dir + "/new"}, {Name: "users", Path: dir + "/users"}}
		equal(t, "the parameters", fmt.Sprint(r.run(task).Outputs.Parameters), fmt.Sprintf("[{new %d} {users %s}]", i, users))
	}
}

func TestAStepDoesNotWaitForItsRunsDaemon(t *testing.T) {
	t.Parallel()
	r, ready := newRig(t, RuntimeHost), make(chan string, 1)
	daemon, client := r.task(shell("sleep 600")), r.task(shell("true"))
	daemon.Action.Pod.Daemon = true
	daemon.Inputs = []model.Artifact{raw("in", t.TempDir()+"/in", "")}
	client.Inputs = daemon.Inputs
	stop := r.start(daemon, func(ip string) { ready <- ip })
	<-ready
	r.expect(r.run(client), model.Error, model.ReasonCannotStart, "for as long as it runs")
	stop()
	r.output(client)
}
