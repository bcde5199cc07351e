package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/events"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

type event struct {
	Source     string
	DetailType string `json:"detail-type"`
	Resources  []string
	Detail     map[string]any
}

// bus is EventBridge. It fails the entries whose detail has "fail", so many times.
type bus struct {
	failures int
	calls    []int
	accepted []event
}

func (b *bus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Entries []struct {
			Source, DetailType, Detail string
			Resources                  []string
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	b.calls = append(b.calls, len(request.Entries))
	results, before := []string{}, b.failures
	for _, entry := range request.Entries {
		if b.failures > 0 && strings.Contains(entry.Detail, "fail") {
			b.failures, results = b.failures-1, append(results, `{"ErrorCode": "InternalFailure"}`)
			continue
		}
		got := event{Source: entry.Source, DetailType: entry.DetailType, Resources: entry.Resources}
		_ = json.Unmarshal([]byte(entry.Detail), &got.Detail)
		b.accepted, results = append(b.accepted, got), append(results, `{"EventId": "1"}`)
	}
	fmt.Fprintf(w, `{"FailedEntryCount": %d, "Entries": [%s]}`, before-b.failures, strings.Join(results, ","))
}

func newHome(t *testing.T, b *bus) *Home {
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	testenv.UseAWS(t, server.URL)
	return New(&stack.Settings{Machine: "arn:aws:states:us-east-1:123456789012:stateMachine:Stile1A2B3C4D-runs"},
		aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")})
}

func readSample(t *testing.T, name string, into any) {
	sample, err := os.ReadFile("../../../../events/samples/" + name + ".json")
	if err == nil {
		err = json.Unmarshal(sample, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func expectSample(t *testing.T, name string, b *bus) {
	want := make([]event, 1)
	readSample(t, name, &want[0])
	if diff := cmp.Diff(want, b.accepted); diff != "" {
		t.Errorf("the event differs (-sample +sent):\n%s", diff)
	}
}

func TestEndedTellsTheOwnerAndSendsTheSampleEvent(t *testing.T) {
	created := model.At(time.Date(2027, 1, 15, 8, 0, 0, 0, time.UTC))
	verdict := model.Verdict{Phase: model.Failed, Reason: model.ReasonChildFailed, Message: "exit code 1"}
	state := &model.State{
		Submission: model.Submission{
			ID: "01a3185c-5000-7c3e-9d41-5b2f6a0c8e17", Name: "release-x7k2p", CreatedAt: created,
			Program: &model.Program{Labels: map[string]string{"team": "payments"}},
		},
		Nodes: []*model.Node{{Status: model.Status{Verdict: verdict, FinishedAt: created + 42_500}}},
	}
	b := &bus{}
	home := newHome(t, b)
	for _, fault := range []error{errors.New("the owner is unwell"), nil} {
		tellOwner := func(context.Context, *model.State) error { return fault }
		if err := NewDriverHome(home, tellOwner).Ended(t.Context(), state); !errors.Is(err, fault) {
			t.Fatalf("got %v, want %v", err, fault)
		}
	}
	expectSample(t, "run-ended", b)
}

func TestEventsGoToTheRegionOfTheirBus(t *testing.T) {
	settings := &stack.Settings{EventBus: "arn:aws:events:eu-west-1:123456789012:event-bus/central"}
	if region := New(settings, aws.Config{Region: "us-east-1"}).bus.Options().Region; region != "eu-west-1" {
		t.Errorf("they go to %s", region)
	}
}

func TestSuspendedSendsTheSampleEvent(t *testing.T) {
	var sample struct{ Detail events.NodeSuspended }
	readSample(t, "node-suspended", &sample)
	b := &bus{}
	if err := newHome(t, b).Suspended(t.Context(), []events.NodeSuspended{sample.Detail}); err != nil {
		t.Fatal(err)
	}
	expectSample(t, "node-suspended", b)
}

func TestEventsFitTheirCallsAndOnlyFailedOnesAreRepeated(t *testing.T) {
	small := make([]events.NodeSuspended, 12)
	small[3].Name = "fail"
	labelled := func(bytes int) []events.NodeSuspended {
		return slices.Repeat([]events.NodeSuspended{{Labels: map[string]string{"a": strings.Repeat("x", bytes)}}}, 3)
	}
	for _, c := range []struct {
		nodes    []events.NodeSuspended
		failures int
		want     string
	}{
		{small, 1, "[10 1 2] 12 <nil>"},
		{small, putTries, "[10 1 1] 9 InternalFailure: "},
		{labelled(90 << 10), 0, "[2 1] 3 <nil>"},
		{labelled(2 << 20), 0, "[3] 3 <nil>"},
	} {
		b := &bus{failures: c.failures}
		err := newHome(t, b).Suspended(t.Context(), c.nodes)
		if got := fmt.Sprint(b.calls, len(b.accepted), err); got != c.want {
			t.Errorf("the calls, the events and the error are %q, want %q", got, c.want)
		}
	}
}
