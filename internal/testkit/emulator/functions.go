package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// Lambda's limits on a request.
const (
	maxSyncBytes  = 6 << 20
	maxAsyncBytes = 1 << 20
)

// Function is a Lambda function that runs a binary of this machine.
type Function struct {
	// Name is what the test calls it: in Invoke, Kill, Logs, Calls and Invocations.
	Name string
	// ARN is what Lambda's clients call it, in whole or by its last part. The default ends in Name.
	ARN    string
	Binary string
	// Handle, if set, answers in place of a binary: in this process, any number of calls at once, and unrecorded in Invocations.
	Handle func(payload []byte) []byte
	// Env is added to Lambda's own variables, the test's PATH, a TMPDIR for each
	// process, and the endpoint with a key id of this function's own.
	Env map[string]string
	// Timeout is in whole seconds. The default is a minute.
	Timeout time.Duration
	// MemoryMB is only reported. The default is 128.
	MemoryMB int
	// Role is the ARN of a deployed function's role.
	Role string
}

// Register adds a function, and returns its ARN. It replaces one of the same
// Name, so that a test can change what Function returned; calls in flight finish.
func (c *Cloud) Register(f Function) string {
	f.ARN = cmp.Or(f.ARN, functionARN(f.Name))
	f.Timeout, f.MemoryMB, f.Env = cmp.Or(f.Timeout, time.Minute), cmp.Or(f.MemoryMB, 128), maps.Clone(f.Env)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pools = append(c.pools, newPool(c, f, fmt.Sprint("function", len(c.pools))))
	return f.ARN
}

// Function returns a function that was deployed or registered.
func (c *Cloud) Function(t testing.TB, name string) Function {
	t.Helper()
	pools, err := c.poolsNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	f := pools[0].function
	env := map[string]string{}
	maps.Copy(env, f.Env)
	f.Env = env
	return f
}

// Invoke gives a function an event, as a trigger would, and returns its answer.
// A function error is an error, with its payload in the text.
func Invoke[T any](c *Cloud, name string, input any) (answer T, err error) {
	payload, err := json.Marshal(input)
	if err != nil {
		return answer, err
	}
	pools, err := c.poolsNamed(name)
	if err != nil {
		return answer, err
	}
	result, err := pools[0].invoke(event{payload: payload})
	if err != nil {
		return answer, err
	}
	if result.errorType != "" {
		return answer, fmt.Errorf("%s failed: %s", name, result.payload)
	}
	return answer, json.Unmarshal(result.payload, &answer)
}

// Kill sends SIGKILL to every process of a function, and returns how many calls
// were in flight. Each of those ends with the function error Runtime.ExitError.
// Later calls start new processes.
func (c *Cloud) Kill(t testing.TB, name string) (interrupted int) {
	t.Helper()
	pools, err := c.poolsNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range pools {
		interrupted += p.kill()
	}
	return interrupted
}

func (c *Cloud) poolsNamed(name string) ([]*pool, error) {
	pools := c.findPools(func(p *pool) bool { return p.function.Name == name })
	if len(pools) == 0 {
		return nil, fmt.Errorf("no function named %q has been deployed or registered", name)
	}
	return pools, nil
}

// findPools returns those that match, the newest first.
func (c *Cloud) findPools(matches func(*pool) bool) (found []*pool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range slices.Backward(c.pools) {
		if matches(p) {
			found = append(found, p)
		}
	}
	return found
}

func (c *Cloud) callerWithKey(keyID string) string {
	if pools := c.findPools(func(p *pool) bool { return p.keyID == keyID }); len(pools) > 0 {
		return pools[0].function.Name
	}
	return keyID
}

func (c *Cloud) serveInvoke(w http.ResponseWriter, r *http.Request, payload []byte, call Call) {
	// Every version and alias is the one binary.
	pools := c.findPools(func(p *pool) bool { return strings.HasPrefix(call.Resource+":", p.function.ARN+":") })
	kind := r.Header.Get("X-Amz-Invocation-Type")
	switch {
	case len(pools) == 0:
		c.refuse(w, call, http.StatusNotFound, "ResourceNotFoundException", "Function not found: "+call.Resource)
	case len(payload) > maxSyncBytes, kind == "Event" && len(payload) > maxAsyncBytes:
		c.refuse(w, call, http.StatusRequestEntityTooLarge, "RequestEntityTooLargeException", "The payload is too large")
	case kind == "DryRun":
		c.record(call, http.StatusNoContent)
		w.WriteHeader(http.StatusNoContent)
	case kind == "Event":
		c.record(call, http.StatusAccepted)
		c.background.Go(func() { _, _ = pools[0].invoke(event{payload: payload, async: true}) }) // A failure is in the log.
		w.WriteHeader(http.StatusAccepted)
	default:
		result, err := pools[0].invoke(event{payload: payload, clientContext: r.Header.Get(clientContextHeader)})
		if err != nil {
			c.refuse(w, call, http.StatusInternalServerError, "ServiceException", err.Error())
			return
		}
		c.record(call, http.StatusOK)
		if result.errorType != "" {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Amz-Executed-Version", "$LATEST")
		_, _ = w.Write(result.payload)
	}
}
