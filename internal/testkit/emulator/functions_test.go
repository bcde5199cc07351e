//go:build aws

package emulator

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
)

func TestFunctions(t *testing.T) {
	t.Parallel()
	binary := buildFunction(t)
	for name, test := range map[string]func(fixture){
		"by name or ARN":          fixture.byNameOrARN,
		"client context":          fixture.clientContext,
		"failures":                fixture.failures,
		"refusals":                fixture.refusals,
		"timeout":                 fixture.timeout,
		"concurrent and async":    fixture.concurrent,
		"kill":                    fixture.kill,
		"the test binary's death": fixture.death,
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, binary)) })
	}
}

type fixture struct {
	*testing.T
	cloud  *Cloud
	lambda *lambda.Client
	// listener is where a function that is told to hold connects.
	listener *net.TCPListener
}

func newFixture(t *testing.T, binary string) fixture {
	cloud := Start(t)
	cloud.Register(Function{Name: "tiny", Binary: binary, Env: map[string]string{"GREETING": "hello"}})
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	must(t, listener.SetDeadline(time.Now().Add(Patience)))
	return fixture{t, cloud, lambda.NewFromConfig(cloud.Config()), listener}
}

func input(function, do, with string) *lambda.InvokeInput {
	payload, _ := json.Marshal(map[string]string{"Do": do, "With": with})
	return &lambda.InvokeInput{FunctionName: &function, Payload: payload}
}

func (f fixture) hold() *lambda.InvokeInput { return input("tiny", "hold", f.listener.Addr().String()) }

// held waits until a function holds.
func (f fixture) held() net.Conn {
	f.Helper()
	conn, err := f.listener.Accept()
	must(f, err)
	f.Cleanup(func() { conn.Close() })
	must(f, conn.SetDeadline(time.Now().Add(Patience)))
	return conn
}

// wantDead waits for the function's end of a connection to close.
func (f fixture) wantDead(conn net.Conn) {
	f.Helper()
	_, err := io.ReadAll(conn)
	must(f, err)
}

// want checks a call's outcome: its payload, after "failed: " if it is a function error.
func (f fixture) want(in *lambda.InvokeInput, prefix, part string) {
	f.Helper()
	out, err := f.lambda.Invoke(f.Context(), in)
	if err != nil {
		f.Error(err)
		return
	}
	got := string(out.Payload)
	if out.FunctionError != nil {
		got = "failed: " + got
	}
	if !strings.HasPrefix(got, prefix) || !strings.Contains(got, part) {
		f.Errorf("got %s, want %s...%s", got, prefix, part)
	}
}

func (f fixture) byNameOrARN() {
	function := f.cloud.Function(f, "tiny")
	for _, name := range []string{"tiny", "tiny:live", Account + ":function:tiny", function.ARN, function.ARN + ":$LATEST"} {
		f.want(input(name, "getenv", "GREETING"), `"hello"`, "")
	}
	for i, invocation := range f.cloud.Invocations() {
		if invocation.Function != "tiny" || invocation.Cold != (i == 0) || invocation.Duration <= 0 || invocation.ErrorType != "" {
			f.Errorf("invocation %d is %+v", i, invocation)
		}
	}
	Eventually(f, "the log", func() bool { return strings.Count(f.cloud.Logs("tiny"), "asked to getenv") == 5 })

	function.Env["GREETING"] = "again"
	f.cloud.Register(function)
	f.want(input("tiny", "getenv", "GREETING"), `"again"`, "")
}

func (f fixture) clientContext() {
	in := input("tiny", "context", "key")
	in.ClientContext = new(base64.StdEncoding.EncodeToString([]byte(`{"custom": {"key": "value"}}`)))
	f.want(in, `"value"`, "")
}

func (f fixture) failures() {
	for do, part := range map[string]string{"fail": "oops", "panic": "oops", "exit": "Runtime.ExitError"} {
		f.want(input("tiny", do, "oops"), "failed: ", part)
		f.want(input("tiny", "getenv", "GREETING"), `"hello"`, "")
	}
}

func (f fixture) refusals() {
	_, err := f.lambda.Invoke(f.Context(), input("tin", "", ""))
	if _, ok := errors.AsType[*types.ResourceNotFoundException](err); !ok {
		f.Errorf("an unknown function gave %v", err)
	}
	large := input("tiny", "", strings.Repeat("x", maxAsyncBytes))
	large.InvocationType = types.InvocationTypeEvent
	_, err = f.lambda.Invoke(f.Context(), large)
	if err == nil || !strings.Contains(err.Error(), "413") {
		f.Errorf("a large event gave %v", err)
	}
}

func (f fixture) timeout() {
	function := f.cloud.Function(f, "tiny")
	function.Timeout = time.Second
	f.cloud.Register(function)
	f.want(f.hold(), "failed: ", "Sandbox.Timedout")
}

func (f fixture) concurrent() {
	const calls = 3
	var holding []net.Conn
	for range calls {
		in := f.hold()
		in.InvocationType = types.InvocationTypeEvent
		f.want(in, "", "")
		holding = append(holding, f.held())
	}
	for _, conn := range holding {
		conn.Close()
	}
	Eventually(f, "the invocations", func() bool { return len(f.cloud.Invocations()) == calls })
	for _, invocation := range f.cloud.Invocations() {
		if !invocation.Async || !invocation.Cold || invocation.ErrorType != "" {
			f.Errorf("got %+v", invocation)
		}
	}
}

func (f fixture) kill() {
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		f.want(f.hold(), "failed: ", "Runtime.ExitError")
	}()
	conn := f.held()
	if interrupted := f.cloud.Kill(f, "tiny"); interrupted != 1 {
		f.Errorf("interrupted %d calls, want 1", interrupted)
	}
	<-answered
	f.wantDead(conn)
	f.want(input("tiny", "getenv", "GREETING"), `"hello"`, "")
}

// death kills a test binary whose function is in mid-call.
func (f fixture) death() {
	doomed := exec.Command(os.Args[0], "-test.run=^TestDoomed$")
	doomed.Env = append(os.Environ(), "TMPDIR="+f.TempDir(),
		"DOOMED_BINARY="+f.cloud.Function(f, "tiny").Binary, "DOOMED_ADDRESS="+f.listener.Addr().String())
	must(f, doomed.Start())
	defer func() { _ = doomed.Wait() }()
	defer func() { _ = doomed.Process.Kill() }()
	toDynalite, toFunction := f.held(), f.held()
	address, err := io.ReadAll(toDynalite)
	must(f, err)
	server, err := net.Dial("tcp", string(address))
	must(f, err)
	defer server.Close()
	must(f, server.SetDeadline(time.Now().Add(20*time.Second))) // Node itself hangs up after a minute.

	must(f, doomed.Process.Kill())
	f.wantDead(toFunction)
	if _, err := io.ReadAll(server); errors.Is(err, os.ErrDeadlineExceeded) {
		f.Error("dynalite has outlived the test binary")
	}
}

// TestDoomed is the other process of death. It reports dynalite's address, and holds.
func TestDoomed(t *testing.T) {
	address := os.Getenv("DOOMED_ADDRESS")
	if address == "" {
		t.Skip("it runs only as a child of TestFunctions")
	}
	f := newFixture(t, os.Getenv("DOOMED_BINARY"))
	url, err := f.cloud.dynalite()
	must(t, err)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	_, err = io.WriteString(conn, strings.TrimPrefix(url, "http://"))
	must(t, errors.Join(err, conn.Close()))
	f.want(input("tiny", "hold", address), "never", "")
}
