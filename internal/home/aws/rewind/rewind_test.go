package rewind

import (
	"testing"
	"time"
)

func TestTheVersionAtATime(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	v := func(etag string, seconds time.Duration) version {
		return version{etag: etag, at: at.Add(seconds * time.Second)}
	}
	for name, c := range map[string]struct {
		history []version
		want    string
	}{
		"deleted since":                 {[]version{v("a", -500), v("", 500)}, "a"},
		"deleted long before":           {[]version{v("a", -500), v("", -400)}, ""},
		"deleted just before":           {[]version{v("a", -500), v("", -10)}, "a"},
		"stored again after a deletion": {[]version{v("b", -300), v("a", -500), v("", -400), v("", 500)}, "b"},
		"replaced just after":           {[]version{v("c", 20), v("b", -300), v("a", -500)}, "b"},
		"stored just after":             {[]version{v("b", 30), v("a", 20), v("", 500)}, "a"},
		"stored long after":             {[]version{v("a", 500)}, ""},
	} {
		if got := versionAt(c.history, at, slack); got.etag != c.want {
			t.Errorf("%s: got %q, want %q", name, got.etag, c.want)
		}
	}
}
