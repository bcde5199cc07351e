package secret_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

func TestMask(t *testing.T) {
	m := secret.NewMasker(secret.Static{
		"one":    {"k": "hunter2\n"},
		"unread": {"k": "plain"},
		"many":   {"a": "abcd", "b": "cdef", "empty": "", "json": "{\n  \"key\": 1\r\n}", "odd": `a"b&c`, "auth": "Bearer xyz", "wide": "é& 😀"},
	})
	if _, err := m.Get(t.Context(), "one", "k"); err != nil {
		t.Fatal(err)
	}
	if _, err := m.All(t.Context(), "many"); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"plain hunter2\nhunter2hunter2": "plain ***\n******",
		"<abcdef>":                      "<***>",
		`{ "key": 1 }`:                  "{ *** }",
		`a\"b\u0026c a%22b%26c`:         "*** ***",
		`a\"b&c`:                        "***",
		`\u00e9& \ud83d\ude00 %C3%A9%26%20%F0%9F%98%80`: "*** ***",
		"the token xyz": "the token ***",
	} {
		if got := m.Mask(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestMarkListsWhatOutputsHoldAndChangesNone(t *testing.T) {
	m := secret.NewMasker(nil, "postgres", "5432", "unused", "first line\nsecond line")
	result := model.Result{Outputs: model.Outputs{Result: new("backups/postgres/154321.dump")}}
	outputs := &result.Outputs
	outputs.Parameters = []model.Parameter{{Name: "p", Value: "second line, postgres"}}
	m.Mark(&result)
	if want := []string{"5432", "postgres", "second line"}; !slices.Equal(outputs.Secrets, want) {
		t.Errorf("the secrets are %q, want %q", outputs.Secrets, want)
	}
	if *outputs.Result != "backups/postgres/154321.dump" {
		t.Errorf("the result is %q", *outputs.Result)
	}
}

func TestWriterHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	m := secret.NewMasker(nil)
	free, line := m.Writer(io.Discard), []byte("line\n")
	if allocs := testing.AllocsPerRun(10, func() { _, _ = free.Write(line) }); allocs != 0 {
		t.Errorf("%v allocations with no secret", allocs)
	}
	var got strings.Builder
	w := m.Writer(&got)
	m.Hide("hunter2")
	fmt.Fprint(w, "ready\nhunt")
	if got.String() != "ready\n" {
		t.Errorf("got %q", got.String())
	}
	if err := w.Close(); err != nil || got.String() != "ready\nhunt" {
		t.Errorf("got %q, %v", got.String(), err)
	}
}

func TestMaskerIsSafeForConcurrentUse(t *testing.T) {
	m := secret.NewMasker(nil)
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			value := fmt.Sprintf("value-%02d", i)
			m.Hide(value)
			if got := m.Mask(value); got != "***" {
				t.Errorf("got %q", got)
			}
		})
	}
	all.Wait()
}
