package emulator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

const clientContextHeader = "X-Amz-Client-Context"

// sandbox is one aws-lambda-rie, with the function's binary under it.
type sandbox struct {
	*process
	address string
}

type event struct {
	payload       []byte
	clientContext string
	async         bool
}

type result struct {
	payload   []byte
	errorType string
	// fatal means that the function's process cannot take another call.
	fatal bool
}

func (p *pool) startSandbox() (*sandbox, error) {
	if p.function.Binary == "" {
		return nil, errors.New("it has no binary")
	}
	binary, err := filepath.Abs(p.function.Binary)
	if err != nil {
		return nil, err
	}
	c := p.cloud
	dir, err := os.MkdirTemp(c.scratch, "sandbox")
	if err != nil {
		return nil, err
	}
	// The emulator cannot choose its own ports.
	front, err := reserveAddress()
	if err != nil {
		return nil, err
	}
	runtimeAPI, err := reserveAddress()
	if err != nil {
		return nil, err
	}
	// The emulator gives the binary a process group of its own, so that needs a tether too.
	script := filepath.Join(dir, ".tether")
	if err := os.WriteFile(script, []byte(tether+" 3<&-\n"), 0o600); err != nil {
		return nil, err
	}
	process, err := c.processes.start(dir, p.environment(dir), c.log(p.function.Name),
		filepath.Join(c.tools, "bin/aws-lambda-rie"), "--log-level", "error",
		"--runtime-interface-emulator-address", front, "--runtime-api-address", runtimeAPI,
		"/bin/sh", script, binary)
	if err != nil {
		return nil, err
	}
	return &sandbox{process, front}, process.await(func() bool { return accepts(front) && accepts(runtimeAPI) })
}

func (p *pool) environment(dir string) []string {
	f := p.function
	env := map[string]string{"PATH": os.Getenv("PATH"), "TMPDIR": dir, "LANG": "C.UTF-8"}
	maps.Copy(env, f.Env)
	maps.Copy(env, testenv.AWSVariables(p.cloud.Endpoint))
	maps.Copy(env, map[string]string{
		"AWS_ACCESS_KEY_ID":               p.keyID,
		"AWS_LAMBDA_FUNCTION_NAME":        f.ARN[strings.LastIndex(f.ARN, ":")+1:],
		"AWS_LAMBDA_FUNCTION_HANDLER":     "bootstrap",
		"AWS_LAMBDA_FUNCTION_TIMEOUT":     strconv.Itoa(int(math.Ceil(f.Timeout.Seconds()))),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE": strconv.Itoa(f.MemoryMB),
	})
	return environ(env)
}

// invoke turns the emulator's answer into Lambda's. The emulator marks no
// error as one, and reports a timeout in plain text.
func (s *sandbox) invoke(client *http.Client, e event) result {
	status, body, err := s.post(client, e)
	var failure struct {
		ErrorType, ErrorMessage *string
		StackTrace              json.RawMessage
	}
	switch {
	case err != nil:
		return crash("Runtime.ExitError", "Error: Runtime exited with error: signal: killed")
	case bytes.HasPrefix(body, []byte("Task timed out")):
		return crash("Sandbox.Timedout", "Error: "+string(body))
	case json.Unmarshal(body, &failure) == nil && failure.ErrorType != nil && failure.ErrorMessage != nil:
		// A Go function exits after it has reported a panic, which has a stack trace.
		return result{payload: body, errorType: *failure.ErrorType, fatal: status != http.StatusOK || failure.StackTrace != nil}
	case status != http.StatusOK:
		return crash("Runtime.ExitError", fmt.Sprintf("Error: Runtime failed with status %d: %s", status, body))
	}
	return result{payload: body}
}

func crash(errorType, message string) result {
	payload, _ := json.Marshal(map[string]string{"errorType": errorType, "errorMessage": message}) // Strings always encode.
	return result{payload: payload, errorType: errorType, fatal: true}
}

func (s *sandbox) post(client *http.Client, e event) (status int, body []byte, err error) {
	if len(e.payload) == 0 {
		e.payload = []byte("{}")
	}
	url := "http://" + s.address + "/2015-03-31/functions/function/invocations"
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(e.payload))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set(clientContextHeader, e.clientContext)
	reply, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	return reply.StatusCode, body, err
}

// reserveAddress returns one that another process can listen at. It leaves a
// connection there in TIME_WAIT, so that for a minute the system gives its port
// to nobody who asks for any free one.
func reserveAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return "", err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), server.Close() // The side that closes first is the one that waits.
}

func accepts(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
