package emulator

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// Stile is stile's own stack, deployed.
type Stile struct {
	// Bin has the binaries, each named as its folder under functions/.
	Bin string
	// Template is the path of what the app synthesized.
	Template string
	// Functions has the Name of each: Reconcile, Api and so on, and Runner with a runner's name.
	Functions []string
}

// DeployStile builds the functions and the app for this machine, and deploys what
// the app synthesizes. Properties is a JSON object of the construct's, without dir.
// Unlike those that ship, these functions let workflows reach 127.0.0.1, where a test's servers are.
func (c *Cloud) DeployStile(t testing.TB, properties string) Stile {
	t.Helper()
	bin, assembly := t.TempDir(), t.TempDir()
	const openLoopback = "-X " + testenv.Module + "internal/home/aws/stack.openLoopback=127.0.0.1/32"
	err := testenv.BuildWith(openLoopback, bin, testenv.Module+"functions/...", testenv.Module+"infra/app")
	if err == nil {
		err = synthesize(t, bin, assembly, properties)
	}
	if err != nil {
		t.Fatal(err)
	}
	stile := Stile{Bin: bin, Template: filepath.Join(assembly, "Stile.template.json")}
	binaries, err := stile.binaries()
	if err = errors.Join(err, stile.placeSettings()); err != nil {
		t.Fatal(err)
	}
	stile.Functions = slices.Sorted(maps.Keys(binaries))
	if _, err := c.deploy(assembly, binaries); err != nil {
		t.Fatalf("deploy the stack: %v", err)
	}
	return stile
}

func synthesize(t testing.TB, bin, assembly, properties string) error {
	// The app wants the layout that make functions leaves.
	dir := t.TempDir()
	built, err := os.ReadDir(bin)
	for _, binary := range built {
		folder := filepath.Join(dir, binary.Name())
		err = errors.Join(err, os.Mkdir(folder, 0o755), os.Link(filepath.Join(bin, binary.Name()), filepath.Join(folder, "bootstrap")))
	}
	err = errors.Join(err, os.Link(filepath.Join(bin, "agent"), filepath.Join(dir, "agent", "amd64")))
	props := map[string]any{"dir": dir}
	if err = errors.Join(err, json.Unmarshal([]byte(properties), &props)); err != nil {
		return err
	}
	context, err := json.Marshal(map[string]any{"stile": props, "aws:cdk:disable-asset-staging": true})
	if err != nil {
		return err
	}
	app := exec.CommandContext(t.Context(), filepath.Join(bin, "app"))
	app.Env = append(os.Environ(), "CDK_OUTDIR="+assembly, "CDK_CONTEXT_JSON="+string(context), "JSII_NODE="+Tool(t, "node"), "TMPDIR="+t.TempDir())
	if output, err := app.CombinedOutput(); err != nil {
		return fmt.Errorf("synthesize: %w\n%s", err, output)
	}
	return nil
}

// placeSettings stands in for the layer: it points each function at the file where the app wrote it.
func (s Stile) placeSettings() error {
	const name = "stile-stack.json"
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(s.Template), "stile-settings.*", name))
	if len(files) != 1 {
		return fmt.Errorf("the assembly has %d files of settings", len(files))
	}
	return replaceIn(s.Template, "/opt/"+name, files[0])
}

func replaceIn(path, old, replacement string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(string(text), old, replacement)), 0o644)
}

// binaries has the binary of each function in the template, whose logical id is Stile, its Name, Function and a hash.
func (s Stile) binaries() (map[string]string, error) {
	var template struct {
		Resources map[string]struct{ Type string }
	}
	err := readJSON(s.Template, &template)
	binaries := map[string]string{}
	for id, resource := range template.Resources {
		if resource.Type != "AWS::Lambda::Function" {
			continue
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(id, "Stile"), "Function")
		folder := strings.ToLower(name)
		if strings.HasPrefix(folder, "runner") {
			folder = "runner"
		}
		binaries[name] = filepath.Join(s.Bin, folder)
	}
	return binaries, err
}
