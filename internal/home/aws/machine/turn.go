// Package machine is the state machine that keeps a run going: its definition,
// the messages that pass through it, and the calls that start, park and wake it.
package machine

import (
	"fmt"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

// Version is that of a Turn. An execution outlives deployments, so every earlier one must be read.
const Version = 1

// MaxPark bounds a park, and so the harm of a wake-up that never came.
const MaxPark = time.Hour

// Turn is the input of an execution and of reconcile, and reconcile's answer.
type Turn struct {
	Version    int         `json:"version"`
	Run        model.RunID `json:"run"`
	Generation int         `json:"generation"`
	// Taken counts the turns that this execution has completed.
	Taken int  `json:"taken"`
	Next  Next `json:"next,omitempty"`
	// Seconds is how long to park.
	Seconds int `json:"seconds,omitempty"`
}

// Next is what the machine does after a turn.
type Next string

// The things that it can do.
const (
	Again   Next = "again"
	Park    Next = "park"
	Succeed Next = "succeed"
	Fail    Next = "fail"
	// Leave ends an execution whose run is in other hands, or gone.
	Leave Next = "leave"
)

// Check refuses a turn that this release cannot take.
func (t Turn) Check() error {
	switch {
	case t.Version > Version:
		return fmt.Errorf("the turn has version %d, which a newer stile wrote; deploy that release again", t.Version)
	case t.Version < 1 || t.Run == "" || t.Generation < 1:
		return fmt.Errorf("%+v is not a turn of a run; submit runs through stile, which starts their executions", t)
	default:
		return nil
	}
}

// Then returns the answer to a turn.
func (t Turn) Then(next Next) Turn {
	return Turn{Version: Version, Run: t.Run, Generation: t.Generation, Taken: t.Taken + 1, Next: next}
}

// ThenPark returns the answer that parks until wakeAt, where 0 is never.
func (t Turn) ThenPark(now, wakeAt model.Instant) Turn {
	wait := MaxPark
	if wakeAt != 0 {
		wait = min(max(wakeAt.Sub(now), time.Second), MaxPark)
	}
	t = t.Then(Park)
	t.Seconds = int((wait + time.Second - 1) / time.Second)
	return t
}

// Parked is the input of park.
type Parked struct {
	Turn Turn `json:"turn"`
	// Try counts the machine's retries. Each has a token of its own.
	Try   int    `json:"try"`
	Token string `json:"token"`
}
