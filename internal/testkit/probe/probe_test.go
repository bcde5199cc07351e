// Package probe_test runs workflows that probe the edges of the language, with real processes.
//
// Beside each file in testdata is the result expected of it:
//
//	argo/       what the controller of Argo Workflows v4.1.2 gave
//	source/     what the source of that controller says it would give
//	better/     what stile gives where Argo hangs, errs or reports a false success
//	lifecycle/  what docs/guides/rollouts.md says of the fields that stile adds
package probe_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/pod"
	"github.com/stile-workflows/stile/internal/home/laptop"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/view"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

type expectation struct {
	// Valid false expects a refusal that Mentions something. MayReject allows one.
	Valid     *bool
	Mentions  string
	MayReject bool `json:"may_reject"`

	Phase  model.Phase
	Reason model.Reason
	// Nodes must be all of the run's, unless Partial.
	Nodes   []node
	Partial bool
	// Trace has the lines that the steps append to a file, in groups within which any order will do.
	Trace [][]string
}

// node has a name that follows the run's. Of its other fields, those that are set are compared.
type node struct {
	Name            string
	Type            model.Kind
	Phase           model.Phase
	Inputs, Outputs map[string]string
	Result          *string
	ExitCode        string
}

func TestProbes(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no probes")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(path, ".yaml")
		t.Run(strings.TrimPrefix(name, "testdata/"), func(t *testing.T) {
			t.Parallel()
			var want expectation
			if err := json.Unmarshal(read(t, name+".expected.json"), &want); err != nil {
				t.Fatal(err)
			}
			trace := filepath.Join(t.TempDir(), "trace")
			run, err := run(t, model.File{Name: path, Data: read(t, path)}, trace)
			refused := errors.Is(err, runs.ErrRefused) && strings.Contains(err.Error(), want.Mentions)
			switch {
			case want.Valid != nil && !refused:
				t.Fatalf("got %v, want a refusal that mentions %q", err, want.Mentions)
			case refused && (want.Valid != nil || want.MayReject):
			case err != nil:
				t.Fatal(err)
			default:
				want.check(t, run)
				want.checkTrace(t, trace)
			}
		})
	}
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func run(t *testing.T, file model.File, trace string) (*view.Run, error) {
	submission := runs.Submission{File: file, Parameters: []model.Parameter{{Name: "trace", Value: trace}}}
	if strings.Contains(string(file.Data), "python") {
		testenv.Tool(t, "python3")
	}
	if strings.Contains(string(file.Data), "image:") {
		submission.Host.Runtime = pod.RuntimeSandbox
		if _, err := pod.ChooseRuntime(t.Context(), pod.RuntimeSandbox); err != nil {
			testenv.Missing(t, "%v", err)
		}
	}
	home, err := laptop.Open(laptop.Config{Dir: t.TempDir(), Environ: os.Environ()})
	if err != nil {
		t.Fatal(err)
	}
	defer home.Close()
	receipt, err := home.Submit(t.Context(), submission)
	if err != nil {
		return nil, err
	}
	drive, err := home.Drive(receipt.Metadata.UID)
	if err != nil {
		t.Fatal(err)
	}
	<-drive.Done()
	if drive.Err() != nil {
		t.Fatal(drive.Err())
	}
	return home.Get(t.Context(), receipt.Metadata.Name, runs.NodePage{})
}

func (e *expectation) check(t *testing.T, run *view.Run) {
	if status := run.Status; status.Phase != e.Phase || e.Reason != "" && status.Reason != e.Reason {
		t.Errorf("the run is %+v, want %s %s", status.Verdict, e.Phase, e.Reason)
	}
	var got []node
	for _, n := range run.Status.Nodes {
		name := strings.TrimPrefix(n.Name, run.Metadata.Name)
		if i := slices.IndexFunc(e.Nodes, func(want node) bool { return want.Name == name }); i >= 0 {
			got = append(got, e.Nodes[i].sameFieldsOf(n))
		} else if !e.Partial {
			got = append(got, node{Name: name})
		}
	}
	if diff := cmp.Diff(e.Nodes, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b node) bool { return a.Name < b.Name })); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
}

func (want node) sameFieldsOf(n *view.Node) node {
	got := node{Name: want.Name, Phase: n.Phase, Inputs: pick(n.Inputs.Parameters, want.Inputs), Outputs: pick(n.Outputs.Parameters, want.Outputs)}
	if want.Type != "" {
		got.Type = n.Type
	}
	if want.Result != nil {
		got.Result = n.Outputs.Result
	}
	if want.ExitCode != "" {
		got.ExitCode = n.Outputs.ExitCode
	}
	return got
}

func pick(parameters []model.Parameter, wanted map[string]string) map[string]string {
	picked := map[string]string{}
	for _, p := range parameters {
		if _, ok := wanted[p.Name]; ok {
			picked[p.Name] = p.Value
		}
	}
	return picked
}

func (e *expectation) checkTrace(t *testing.T, path string) {
	if e.Trace == nil {
		return
	}
	lines := strings.Split(strings.TrimSpace(string(read(t, path))), "\n")
	var want []string
	for _, group := range e.Trace {
		if end := len(want) + len(group); end <= len(lines) {
			slices.Sort(lines[len(want):end])
		}
		want = append(want, slices.Sorted(slices.Values(group))...)
	}
	if !slices.Equal(lines, want) {
		t.Errorf("the trace is %q, want %q", lines, e.Trace)
	}
}
