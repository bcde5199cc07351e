package machine

import (
	"encoding/json"
	"slices"
	"testing"
)

type state struct {
	Type  string
	Retry []struct {
		ErrorEquals []string
		MaxAttempts int
	}
	Catch []struct {
		ErrorEquals []string
		Next        string
	}
}

func readStates(t *testing.T) map[string]state {
	var definition struct{ States map[string]state }
	if err := json.Unmarshal([]byte(Definition("aws", "reconcile", "park")), &definition); err != nil {
		t.Fatal(err)
	}
	return definition.States
}

// No emulator enforces the limit, so this counts the events of a turn in which every retry is made.
func TestTheWorstTurnsFitTheHistory(t *testing.T) {
	states, perTurn := readStates(t), 0
	for _, name := range []string{"Reconcile", "Choice", "Park"} {
		perTurn += 2 // entered and exited
		if states[name].Type == "Task" {
			perTurn += 4 // scheduled, started, submitted and ended
		}
		for _, retrier := range states[name].Retry {
			perTurn += 4 * retrier.MaxAttempts
		}
	}
	const ends = 4 // the execution's start and end, and its last state
	if events := (MaxTurns+1)*perTurn + ends; events >= 25_000 {
		t.Errorf("%d turns and the one that rolls over can make %d events", MaxTurns, events)
	}
}

func TestLambdasErrorsAreRetriedAndAParksTimeoutIsCaught(t *testing.T) {
	states := readStates(t)
	for _, name := range []string{"Reconcile", "Park"} {
		var retried []string
		for _, retrier := range states[name].Retry {
			retried = append(retried, retrier.ErrorEquals...)
		}
		for _, fault := range []string{
			"Lambda.ServiceException", "Lambda.AWSLambdaException", "Lambda.SdkClientException", "Lambda.ClientExecutionTimeoutException",
			"Lambda.TooManyRequestsException", "States.TaskFailed",
		} {
			if !slices.Contains(retried, fault) {
				t.Errorf("%s does not retry %s", name, fault)
			}
		}
		if slices.Contains(retried, "States.Timeout") || slices.Contains(retried, "States.ALL") {
			t.Errorf("%s would be tried again when its time is up", name)
		}
	}
	if catch := states["Park"].Catch; len(catch) != 1 || !slices.Equal(catch[0].ErrorEquals, []string{"States.Timeout"}) || catch[0].Next != "Reconcile" {
		t.Errorf("Park catches %+v", catch)
	}
}
