package machine

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

const machineARN = "arn:aws:states:us-east-1:123456789012:stateMachine:runs"

// newClient returns one whose Step Functions is a handler.
func newClient(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	testenv.UseAWS(t, server.URL)
	return NewClient(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}, machineARN)
}

// Step Functions takes a repeated start for the first only if its name and its input are the same.
func TestAStartDependsOnlyOnTheRunAndTheGeneration(t *testing.T) {
	var got struct{ Name, Input string }
	client := newClient(t, func(_ http.ResponseWriter, r *http.Request) { _ = json.NewDecoder(r.Body).Decode(&got) })
	if err := client.Start(t.Context(), "run", 2); err != nil || got.Name != "run-2" || got.Input != `{"version":1,"run":"run","generation":2,"taken":0}` {
		t.Errorf("it asked for %+v: %v", got, err)
	}
}

func TestParkLastsFromASecondToAnHour(t *testing.T) {
	const now model.Instant = 1e12
	for wakeAt, want := range map[model.Instant]int{
		0: 3600, now - 5: 1, now: 1, now + 1001: 2, now.Add(time.Minute): 60, now.Add(48 * time.Hour): 3600,
	} {
		if got := (Turn{}).ThenPark(now, wakeAt).Seconds; got != want {
			t.Errorf("to wake in %v it parks for %d s, want %d", wakeAt.Sub(now), got, want)
		}
	}
}

func TestClientTakesWhatIsDoneAlreadyForSuccess(t *testing.T) {
	start := func(c *Client) error { return c.Start(t.Context(), "run", 1) }
	complete := func(c *Client) error { return c.Complete(t.Context(), "token") }
	for _, c := range []struct {
		code  string
		call  func(*Client) error
		fails bool
	}{
		{"ExecutionAlreadyExists", start, false},
		{"StateMachineDoesNotExist", start, true},
		{"TaskTimedOut", complete, false},
		{"TaskDoesNotExist", complete, false},
		{"InvalidToken", complete, false},
		{"AccessDeniedException", complete, true},
	} {
		var requests atomic.Int32
		client := newClient(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"__type": %q}`, c.code)
		})
		if err := c.call(client); (err != nil) != c.fails || requests.Load() != 1 {
			t.Errorf("%s gave %v after %d requests", c.code, err, requests.Load())
		}
	}
}
