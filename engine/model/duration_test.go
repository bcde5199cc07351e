package model

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90\n": 90 * time.Second, "1.5": 1500 * time.Millisecond, "1h30m": 90 * time.Minute,
		"2d": 48 * time.Hour, "0.5d": 12 * time.Hour, "1d12h": 36 * time.Hour,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "soon", "-1", "-1s", "-1d", "d", "1d5", "1..2d", "1e3", "99999999999", "200000d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
