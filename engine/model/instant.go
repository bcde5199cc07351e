package model

import "time"

// Instant is a time in Unix milliseconds, which stores compactly. Zero is never.
type Instant int64

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixMilli()) }

// Time converts back, in UTC. The zero Instant gives the zero Time.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(i)).UTC()
}

// Add returns the instant that is d later.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}
