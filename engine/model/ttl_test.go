package model_test

import (
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
)

func TestHowLongARunIsKept(t *testing.T) {
	const forGood = -1
	for name, c := range map[string]struct {
		ttl             model.TTL
		retention, want time.Duration
	}{
		"nothing said":      {want: forGood},
		"another phase":     {model.TTL{AfterFailure: new(int64(5))}, time.Hour, time.Hour},
		"at once":           {model.TTL{AfterSuccess: new(int64(0))}, time.Hour, 0},
		"the file's word":   {model.TTL{AfterSuccess: new(int64(5))}, time.Hour, 5 * time.Second},
		"beyond a Duration": {model.TTL{AfterSuccess: new(int64(9_999_999_999))}, time.Hour, forGood},
	} {
		if kept, expires := c.ttl.KeptFor(model.Succeeded, c.retention); expires != (c.want != forGood) || expires && kept != c.want {
			t.Errorf("%s: got %v and %v", name, kept, expires)
		}
	}
}
