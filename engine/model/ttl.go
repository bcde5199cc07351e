package model

import (
	"math"
	"time"
)

// TTL says how many seconds a finished run is kept. Nil is for good.
type TTL struct {
	AfterSuccess *int64 `json:"afterSuccess,omitempty"`
	AfterFailure *int64 `json:"afterFailure,omitempty"`
}

// KeptFor returns how long a run that ended in a phase is kept, unless that is for good.
// The home's retention applies where the TTL is silent; 0 is for good.
func (t TTL) KeptFor(phase Phase, retention time.Duration) (kept time.Duration, expires bool) {
	seconds := t.AfterFailure
	if phase == Succeeded {
		seconds = t.AfterSuccess
	}
	switch {
	case seconds == nil:
		return retention, retention > 0
	case *seconds > math.MaxInt64/int64(time.Second):
		return 0, false
	default:
		return time.Duration(max(*seconds, 0)) * time.Second, true
	}
}
