package pod

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

func TestAScriptWithInputsAndOutputs(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		task := r.task(model.Container{
			Command: []string{"sh", "-c", `. "$2"`, "sh"}, Args: []string{"$(GREETING) $$(GREETING) $(UNKNOWN)"}, WorkingDir: "new/folder",
			Source: `echo "$1 $STILE_RUN $STILE_NODE $STILE_IDEMPOTENCY_KEY"; echo warning >&2
				printf 'a\r\n\n' > p; ln -s p link; mkdir out; cp in/put out/copy; exit 3`,
			Env: []model.EnvVar{{Name: "WHO", Value: "you"}, {Name: "GREETING", Value: "hi $(WHO)"}},
		})
		task.Inputs = []model.Artifact{raw("in", "in/put", "payload"), {Name: "absent", Path: "absent", Optional: true},
			{Name: "gone", Path: "gone", Optional: true, Location: &model.Location{S3: &model.S3Location{Key: "none"}}}}
		task.Files = []model.OutputFile{{Name: "missing", Path: "absent"}, {Name: "p", Path: "link"}}
		task.Artifacts = []model.Artifact{{Name: "out", Path: "out"}, {Name: "missing", Path: "p/gone"}}
		result := r.run(task)
		r.expect(result, model.Failed, model.ReasonExitCode, "exit code 3")
		equal(t, "message", result.Message, "exit code 3")
		equal(t, "exit code", exitCode(result), 3)
		equal(t, "result", *result.Outputs.Result, "hi you $(GREETING) $(UNKNOWN) demo demo.step 0190-run-1")
		equal(t, "parameters", fmt.Sprint(result.Outputs.Parameters), "[{p a\r\n}]")
		equal(t, "stderr is logged", strings.Contains(r.printed(result), "warning\n"), true)
		if len(result.Outputs.Artifacts) != 1 {
			t.Fatalf("artifacts: %+v", result.Outputs.Artifacts)
		}

		next := r.task(shell("cat got/copy"))
		next.Inputs = result.Outputs.Artifacts
		next.Inputs[0].Path = "got"
		equal(t, "the artifact", r.output(next), "payload")
		left, _ := filepath.Glob(filepath.Join(r.config.WorkDir, testRun, "*-*"))
		equal(t, "scratch folders left", len(left), 0)
	})
}

func TestSecretsArriveAndAreMasked(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		c := shell(`echo "${#PASSWORD} ${#DB_pem} $COLOR $color ${NONE-unset}"; printf hunter2; sleep 0.05; echo -swordfish
			echo "$DB_pem" >&2; echo "is $PASSWORD" > p`)
		c.EnvFrom = []model.EnvFrom{
			{Prefix: "DB_", Secret: &model.KeyRef{Name: "db"}}, {ConfigMap: &model.KeyRef{Name: "look"}},
			{Secret: &model.KeyRef{Name: "none", Optional: true}},
		}
		c.Env = []model.EnvVar{
			{Name: "PASSWORD", Secret: &model.KeyRef{Name: "db", Key: "password"}},
			{Name: "COLOR", ConfigMap: &model.KeyRef{Name: "look", Key: "color"}},
			{Name: "NONE", Secret: &model.KeyRef{Name: "db", Key: "none", Optional: true}},
		}
		task := r.task(c)
		task.ConfigMaps = map[string]map[string]string{"look": {"color": "$(PASSWORD)"}}
		task.Files = []model.OutputFile{{Name: "p", Path: "p"}}
		result := r.run(task)
		r.expect(result, model.Succeeded, model.ReasonCompleted, "")
		equal(t, "printed", strings.Split(*result.Outputs.Result, "\n")[0], "17 22 $(PASSWORD) $(PASSWORD) unset")
		equal(t, "parameter", result.Outputs.Parameters[0].Value, "is "+password)
		equal(t, "secrets", strings.Join(result.Outputs.Secrets, ","), password)
		seen := r.printed(result)
		if runtime == RuntimeDocker {
			commands, err := os.ReadFile(podmanDir + "/commands")
			must(t, err)
			seen += string(commands)
		}
		if strings.Contains(seen, password) || strings.Contains(seen, "second-line") {
			t.Errorf("a secret is in the log or on the engine's command line:\n%s", seen)
		}
	})
}

func TestACommandThatCannotBeFound(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		result := r.run(r.task(model.Container{Command: []string{"no-such-program"}}))
		r.expect(result, model.Failed, model.ReasonCannotStart, "no-such-program")
		equal(t, "exit code", exitCode(result), 64)

		result = r.run(r.task(shell("exit 127")))
		r.expect(result, model.Failed, model.ReasonExitCode, "exit code 127")
	})
}

func TestFaultsOfAProcess(t *testing.T) {
	huge := make([]string, 100)
	for i := range huge {
		huge[i] = strings.Repeat("x", 100<<10)
	}
	manyVariables := model.Container{Command: []string{"true"}}
	for i, value := range huge {
		manyVariables.Env = append(manyVariables.Env, model.EnvVar{Name: fmt.Sprint("V", i), Value: value})
	}
	withEnv := func(variable model.EnvVar) model.Container {
		return model.Container{Command: []string{"$(V)"}, Env: []model.EnvVar{variable}}
	}
	cases := []struct {
		container model.Container
		phase     model.Phase
		reason    model.Reason
		mentions  string
		code      int
	}{
		{shell("kill -9 $$"), model.Failed, model.ReasonExitCode, "137", 137},
		{shell("exit 1"), model.Failed, model.ReasonExitCode, "exit code 1", 1},
		{model.Container{Command: []string{"./tool"}}, model.Failed, model.ReasonCannotStart, "#! line", 64},
		{model.Container{Args: []string{"x"}}, model.Error, model.ReasonCannotStart, "add a command", -1},
		{model.Container{Command: []string{"echo", strings.Repeat("x", 2<<20)}}, model.Error, model.ReasonLimitExceeded, "artifact", -1},
		{model.Container{Command: []string{"true"}, Args: huge}, model.Error, model.ReasonLimitExceeded, "artifact", -1},
		{manyVariables, model.Error, model.ReasonLimitExceeded, "artifact", -1},
		{model.Container{Command: []string{"echo", "a\x00b"}}, model.Error, model.ReasonCannotStart, "word 2 of the command and its args holds a NUL", -1},
		{withEnv(model.EnvVar{Name: "W", Value: "\x00"}), model.Error, model.ReasonCannotStart, "variable W holds a NUL", -1},
		{withEnv(model.EnvVar{Name: "A=B"}), model.Error, model.ReasonCannotStart, "cannot be the name", -1},
		{withEnv(model.EnvVar{Name: "V", Secret: &model.KeyRef{Name: "db", Key: "none"}}), model.Error, model.ReasonCannotStart, "variable V", -1},
		{withEnv(model.EnvVar{Name: "V", ConfigMap: &model.KeyRef{Name: "none"}}), model.Error, model.ReasonCannotStart, "--templates", -1},
		{withEnv(model.EnvVar{Name: "V", Secret: &model.KeyRef{Name: "db", Key: "password"}}), model.Failed, model.ReasonCannotStart, `"***"`, 64},
	}
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		for _, c := range cases {
			task := r.task(c.container)
			task.Inputs = []model.Artifact{raw("tool", "tool", "#!/no/such/shell\n")}
			task.Inputs[0].Mode = new(uint32(0o755))
			result := r.run(task)
			r.expect(result, c.phase, c.reason, c.mentions)
			equal(t, "exit code with "+c.mentions, exitCode(result), c.code)
		}
	}, RuntimeHost, RuntimeSandbox)
}

func TestValuesAreNeverCut(t *testing.T) {
	t.Parallel()
	r := newRig(t, RuntimeHost)
	write := func(size int, to string) model.Result {
		task := r.task(shell(fmt.Sprintf(`{ head -c %d /dev/zero | tr '\0' x; echo; } %s`, size, to)))
		task.Files = []model.OutputFile{{Name: "p", Path: "p"}}
		return r.run(task)
	}
	equal(t, "size", len(write(model.MaxValueBytes, "> p").Outputs.Parameters[0].Value), model.MaxValueBytes)
	r.expect(write(model.MaxValueBytes+1, "> p"), model.Error, model.ReasonLimitExceeded, "artifact")
	result := write(model.MaxValueBytes+9, "")
	r.expect(result, model.Error, model.ReasonLimitExceeded, "artifact")
	equal(t, "result", result.Outputs.Result, nil)
	equal(t, "size of the log", len(r.printed(result)), model.MaxValueBytes+10)
}

func TestFaultsOfFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, RuntimeHost)
	task := r.task(shell("mkfifo p"))
	task.Files = []model.OutputFile{{Name: "p", Path: "p"}}
	r.expect(r.run(task), model.Error, model.ReasonOutputMissing, "not a plain file")

	task = r.task(shell("true"))
	task.Inputs = []model.Artifact{{Name: "lost", Path: "in", Location: &model.Location{Blob: &model.BlobLocation{Key: "none"}}}}
	r.expect(r.run(task), model.Error, model.ReasonArtifactError, `"lost"`)
}

func TestHostEnvironmentAndFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t, RuntimeHost)
	task := r.task(shell(`echo "$MINE ${STILE_TOKEN-no} ${STILE_SECRET_DB_KEY-no} [$(ls -A)]"`))
	task.Host.Runtime = RuntimeDocker // which concerns only an image
	equal(t, "result", r.output(task), "inherited no no []")

	task = r.task(model.Container{Command: []string{"./tool", "$(MINE)"}, WorkingDir: "sub"})
	task.Host.Dir = t.TempDir()
	must(t, writeFile(task.Host.Dir+"/sub/tool", "#!/bin/sh\necho \"$PWD $1\"", 0o755))
	equal(t, "result", r.output(task), task.Host.Dir+"/sub $(MINE)")
}

func TestEntryPoints(t *testing.T) {
	inRuntimes(t, func(t *testing.T, runtime string) {
		r := newRig(t, runtime)
		task := r.task(model.Container{Image: testImage, Args: []string{"arg"}})
		want := "entry arg"
		if !UsesImages(runtime) {
			r.expect(r.run(task), model.Error, model.ReasonCannotStart, "--entrypoint "+testImage+"=COMMAND")
			want = "two  words arg"
		}
		task.Host.Entrypoints = map[string]string{testImage: `echo "two  words"`}
		equal(t, "result", r.output(task), want)
	})
}

func TestExpand(t *testing.T) {
	env := environment{"A=1", "B=$(A)", "EMPTY=", "EQ=x=y"}
	for text, want := range map[string]string{
		"": "", "plain": "plain", "$(A)": "1", "$(A)$(A)-$(B)": "11-$(A)", "$(EMPTY)": "", "$(EMPTY)x": "x", "$(C)": "$(C)",
		"$$(A)": "$(A)", "$$$(A)": "$1", "$$$$": "$$", "$": "$", "a$": "a$", "$A ${A}": "$A ${A}", "$()": "$()",
		"$(A": "$(A", "$(A $$": "$(A $", "$(echo $(A))": "$(echo $(A))", "$(x $$) $$": "$(x $$) $", "$(EQ=x)": "$(EQ=x)",
	} {
		equal(t, text, env.expand(text), want)
	}
}
