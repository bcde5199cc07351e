package main

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// holding has a large value and holds a mutex, and then waits for an answer unless it is told not to.
const holding = `
apiVersion: stile/v1
kind: Workflow
metadata: {generateName: holding-}
spec:
  entrypoint: main
  synchronization: {mutexes: [{name: one}]}
  arguments: {parameters: [{name: wait, value: "true"}]}
  templates:
  - name: main
    steps:
    - [{name: make, template: make}]
    - [{name: gate, template: gate, when: "{{workflow.parameters.wait}}"}]
    - [{name: use, template: use, arguments: {parameters: [{name: p, value: "{{steps.make.outputs.result}}"}]}}]
  - {name: make, container: {command: [seq, "10000"]}}
  - {name: gate, suspend: {}}
  - {name: use, inputs: {parameters: [{name: p}]}, container: {command: ["true"]}}
`

// interrupted leaves a run named r open at its gate.
func interrupted(p place) {
	p.write("holding.yaml", holding)
	run := p.start("run", "holding.yaml", "--name", "r")
	run.awaitLine("gate")
	run.pressControlC()
	run.expectExit(130)
}

func (p place) changeDatabase(statements string) {
	p.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(p.dir, ".home", "stile.db")+"?_pragma=busy_timeout(30000)")
	p.must(err)
	defer db.Close()
	_, err = db.Exec(statements)
	p.must(err)
}

// blobs returns the files under the runs' folders that match a pattern. There must be some.
func (p place) blobs(pattern string) []string {
	p.t.Helper()
	files, _ := filepath.Glob(filepath.Join(p.dir, ".home", "blobs", pattern))
	if len(files) == 0 {
		p.t.Fatalf("no blob matches %s", pattern)
	}
	return files
}

const (
	cutData    = "SET data = substr(data, 1, length(data) - 1)"
	cutSummary = "UPDATE records " + cutData + " WHERE kind = 'run';"
)

func TestADamagedRunIsNamedEndedAndDeleted(t *testing.T) {
	t.Parallel()
	inDatabase := func(statements string) func(place) { return func(p place) { p.changeDatabase(statements) } }
	for name, damage := range map[string]func(place){
		"a missing value":     func(p place) { p.must(os.Remove(p.blobs("runs/*/values/*/*")[0])) },
		"a cut value":         func(p place) { p.must(os.Truncate(p.blobs("runs/*/values/*/*")[0], 1000)) },
		"a cut entry":         inDatabase("UPDATE entries " + cutData + " WHERE seq = 2"),
		"a missing entry":     inDatabase("DELETE FROM entries WHERE seq = 2"),
		"no last entry":       inDatabase("DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)"),
		"no entries":          inDatabase("DELETE FROM entries"),
		"a misplaced entry":   inDatabase("UPDATE entries SET data = (SELECT data FROM entries WHERE seq = 2) WHERE seq = 3"),
		"entries and summary": inDatabase(cutSummary + "UPDATE entries " + cutData),
		"entries and mark":    inDatabase("UPDATE entries " + cutData + "; UPDATE records " + cutData + " WHERE kind = 'open'"),
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t)
			interrupted(p)
			damage(p)
			expectText(t, p.run(1, "get", "r"), "damaged")
			expectText(t, p.run(1, "continue", "r"), "stile delete r")
			expectText(t, p.run(0, "list"), "Running")

			expectText(t, p.run(0, "terminate", "r"), "r terminated")
			expectText(t, p.run(0, "list"), "Error")
			p.run(0, "run", "holding.yaml", "--name", "next", "-p", "wait=false")
			expectText(t, p.run(0, "delete", "--all"), "next deleted")
			expectText(t, p.run(0, "list"), "No runs")
			if left, _ := os.ReadDir(filepath.Join(p.dir, ".home", "blobs", "runs")); len(left) > 0 {
				t.Errorf("blobs are left: %v", left)
			}
		})
	}
}

func TestADamagedRunIsDeletedAtOnce(t *testing.T) {
	p := newPlace(t)
	interrupted(p)
	p.changeDatabase("DELETE FROM entries WHERE seq = 2")
	p.run(0, "delete", "r")
	expectText(t, p.run(0, "run", "holding.yaml", "--name", "r", "-p", "wait=false"), "r succeeded")
}

func TestWhatTheJournalHoldsTooIsMadeAgain(t *testing.T) {
	p := newPlace(t)
	interrupted(p)
	before := p.run(0, "get", "r", "-o", "json")
	p.changeDatabase(cutSummary + "UPDATE records " + cutData + " WHERE kind IN ('name', 'open')")
	if after := p.run(0, "get", "r", "-o", "json"); after != before {
		t.Errorf("get changed from\n%s\nto\n%s", before, after)
	}
	expectText(t, p.run(0, "list", "-o", "name"), "r\n")
	p.run(0, "resume", "r")
	p.run(0, "continue", "r")
	p.run(0, "delete", "r")
}

func TestARunDoesNotGoOnPastADamagedRequest(t *testing.T) {
	p := newPlace(t)
	interrupted(p)
	p.run(0, "resume", "r")
	p.changeDatabase("UPDATE inbox " + cutData)
	expectText(t, p.run(1, "continue", "r"), "damaged")
	p.run(0, "delete", "r")
}

func TestADamagedLockStillKeepsOthersOut(t *testing.T) {
	p := newPlace(t)
	interrupted(p)
	p.changeDatabase("UPDATE records " + cutData + " WHERE kind = 'lock'")
	next := p.start("run", "holding.yaml", "--name", "next", "-p", "wait=false")
	next.awaitLine("stile continue r")
	p.changeDatabase("UPDATE records " + cutData + " WHERE kind = 'queue'")
	p.changeDatabase("DELETE FROM entries WHERE seq = 2 AND run = (SELECT min(run) FROM entries)")
	p.run(0, "delete", "r")
	expectText(t, next.expectExit(0), "next succeeded")
}

func TestADamagedTemplateOrScheduleIsDeleted(t *testing.T) {
	p := newPlace(t)
	const body = `{entrypoint: main, templates: [{name: main, suspend: {}}]}`
	const start = "apiVersion: stile/v1\nmetadata: {name: x}\n"
	p.write("template.yaml", start+"kind: WorkflowTemplate\nspec: "+body)
	p.write("cron.yaml", start+"kind: CronWorkflow\nspec: {schedules: ['0 0 1 1 *'], workflowSpec: "+body+"}")
	for _, kind := range []string{"template", "cron"} {
		p.run(0, kind, "create", kind+".yaml")
		p.changeDatabase("UPDATE records " + cutData + " WHERE name = 'x' OR name LIKE '%/x'")
		expectText(t, p.run(1, kind, "list"), "damaged")
		p.run(0, kind, "delete", "x")
		p.run(0, kind, "create", kind+".yaml")
	}
}

func TestWhatADamagedPlanMayHaveInstalledIsCleanedUp(t *testing.T) {
	p := newPlace(t)
	run, leash := hangInDeploy(p)
	run.kill()
	leash.awaitDropped()
	plan := strings.TrimSpace(p.run(0, "list", "-o", "name"))
	p.changeDatabase("UPDATE entries " + cutData + " WHERE seq = 1")
	expectText(t, p.run(1, "instance", "get", "x"), "stile delete "+plan)
	p.run(0, "delete", plan)
	p.run(0, "instance", "delete", "x")
	p.expectFile("trace", "up\ncleanup\n")
}

func TestADamagedInstanceIsForgotten(t *testing.T) {
	p := newPlace(t)
	p.write("hanging.yaml", hanging)
	p.write("hung", "")
	p.run(0, "instance", "apply", "x", "hanging.yaml")
	p.changeDatabase("UPDATE records " + cutData + " WHERE kind = 'instance'")
	expectText(t, p.run(1, "instance", "delete", "x"), "--force")
	p.run(0, "instance", "delete", "x", "--force")
	p.run(0, "instance", "apply", "x", "hanging.yaml")
}

// growing puts some 3 MB in the database, and none in blobs.
const growing = `
apiVersion: stile/v1
kind: Workflow
metadata: {generateName: growing-}
spec:
  entrypoint: main
  templates:
  - {name: main, parallelism: 4, steps: [[{name: each, template: noise, withSequence: {count: "300"}}]]}
  - name: noise
    container: {command: [sh, -c, "head -c 10000 /dev/urandom | base64 > out"]}
    outputs: {parameters: [{name: out, valueFrom: {path: out}}]}
`

func TestAFullDiskIsFreedByDeleting(t *testing.T) {
	p := newPlace(t)
	p.write("growing.yaml", growing)
	p.must(os.Mkdir(filepath.Join(p.dir, ".home"), 0o700))
	onSmallDisk := func(script string) (string, error) {
		script = `mount -t tmpfs -o size=3m tmpfs "$STILE_HOME" || exit 1` + "\n" + script
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "unshare"), "--map-root-user", "--mount", "sh", "-ec", script)
		cmd.Dir, cmd.Env = p.dir, environment(p.dir)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if output, err := onSmallDisk(""); err != nil {
		t.Skipf("this test needs a mount namespace of its own: %v: %s", err, output)
	}
	output, err := onSmallDisk(`
		fill() { cat /dev/zero >> "$STILE_HOME/fill" 2> /dev/null || true; }
		stile run growing.yaml --name r > /dev/null 2>&1 && exit 1
		fill; stile list
		fill; stile terminate r || stile list --completed | grep -q '^r '
		fill; stile delete r
		test "$(cat "$STILE_HOME"/stile.db | wc -c)" -lt 100000`)
	if err != nil || !strings.Contains(output, "r deleted") {
		t.Errorf("%v:\n%s", err, output)
	}
}
