//go:build aws && linux

package artifact_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stile-workflows/stile/internal/testkit/emulator"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// gigabyteWorkflow passes 1 GiB of random bytes between two steps. The second
// checks them, and notes the most memory that its parent, stile, has had.
const gigabyteWorkflow = `
apiVersion: stile/v1
kind: Workflow
metadata: {name: gigabyte}
spec:
  entrypoint: main
  templates:
  - name: main
    steps:
    - [{name: make, template: make}]
    - [{name: take, template: take, arguments: {artifacts: [{name: data, from: "{{steps.make.outputs.artifacts.data}}"}]}}]
  - name: make
    script: {command: [sh], source: 'head -c 1073741824 /dev/urandom | tee data | cksum > "$NOTES/sum"'}
    outputs: {artifacts: [{name: data, path: data, archive: {%s: {}}, %s}]}
  - name: take
    inputs: {artifacts: [{name: data, path: data}]}
    script: {command: [sh], source: 'cksum < data | cmp - "$NOTES/sum" && grep VmHWM /proc/$PPID/status > "$NOTES/peak"'}
`

// BenchmarkGigabyte reports the peak resident memory of the whole of stile run.
func BenchmarkGigabyte(b *testing.B) {
	bin, cloud := b.TempDir(), emulator.Start(b)
	if err := testenv.Build(bin, "../../../cmd/stile"); err != nil {
		b.Fatal(err)
	}
	if _, err := s3.NewFromConfig(cloud.Config()).CreateBucket(b.Context(), &s3.CreateBucketInput{Bucket: new("files")}); err != nil {
		b.Fatal(err)
	}
	for _, store := range []struct{ name, location string }{
		{"folder", ""},
		{"http", fmt.Sprintf("http: {url: %q}", serveOneFile(b))},
		{"s3", "s3: {bucket: files, key: data}"},
	} {
		for _, archive := range []string{"tar", "zip", "none"} {
			b.Run(store.name+"/"+archive, func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(peakOf(b, bin+"/stile", fmt.Sprintf(gigabyteWorkflow, archive, store.location), cloud.Environ()), "peak-MiB")
				}
			})
		}
	}
}

func peakOf(b *testing.B, stile, workflow string, environ []string) (mebibytes float64) {
	dir := b.TempDir()
	run := exec.CommandContext(b.Context(), stile, "run", "-")
	run.Stdin, run.Env = strings.NewReader(workflow), environ
	run.Env = append(run.Env, "PATH="+os.Getenv("PATH"), "NOTES="+dir, "STILE_HOME="+dir+"/home")
	if output, err := run.CombinedOutput(); err != nil {
		b.Fatalf("%v:\n%s", err, output)
	}
	peak, _ := os.ReadFile(dir + "/peak")
	var kibibytes float64
	if _, err := fmt.Sscanf(string(peak), "VmHWM: %f kB", &kibibytes); err != nil {
		b.Fatalf("the peak is %q: %v", peak, err)
	}
	return kibibytes / 1024
}

// serveOneFile returns a URL that answers a GET with what was last PUT there.
func serveOneFile(b *testing.B) string {
	name := filepath.Join(b.TempDir(), "data")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.ServeFile(w, r, name)
			return
		}
		file, err := os.Create(name)
		if err == nil {
			defer file.Close()
			_, err = io.Copy(file, r.Body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	b.Cleanup(server.Close)
	return server.URL + "/data"
}
