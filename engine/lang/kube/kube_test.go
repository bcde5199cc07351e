package kube_test

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/kube"
)

func TestConditions(t *testing.T) {
	object := []byte(`{"status": {"phase": "Done", "n": 2, "ok": true, "none": null, "list": [{"type": "Ready"}]}}`)
	for text, want := range map[string]bool{
		"status.phase == Done": true, "status.phase=Done": true, "status.phase != Done": false, "status.x != Done": true,
		"status.phase in (Failed, Done)": true, "status.phase notin (Failed,Done)": false, "status.x notin (a)": true,
		"status.x in (a,)": false, "status.none ==": true, "status.ok == true": true, "status.list.0.type == Ready": true,
		"status.n > 1": true, "status.n>2": false, "status.n < 3": true, "status.x < 3": false, "status.phase > 0": false,
		"status.none": true, "!status.x": true, "! status.n": false, "status.list.1": false,
		"status.phase in (a, Done), status.n > 1": true, "status.n > 1, status.n > 5": false,
	} {
		requirements, err := kube.ParseCondition(text)
		got := err == nil
		for _, r := range requirements {
			got = got && r.Holds(object)
		}
		if err != nil || got != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"a > b", "a >= 1", "a == 'b'", "a,", "a in b", "!a == b", "a == b && c == d", "a[0] == b"} {
		if _, err := kube.ParseCondition(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestObjectsKeepTheirSpelling(t *testing.T) {
	objects, err := kube.Parse("kind: List\nitems: [{kind: A, mode: 0644, flag: yes, a: &x {b: 1}, c: *x}]\n---\n---\nkind: B")
	if err != nil || len(objects) != 2 {
		t.Fatal(objects, err)
	}
	objects[0].Set("1", "c", "on")
	text, err := kube.Write(objects[0])
	if want := `mode: 0644, flag: yes, a: {b: 1}, c: {b: 1, "on": "1"}`; err != nil || !strings.Contains(text, want) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestFlagValue(t *testing.T) {
	for line, want := range map[string]string{"-n a": "a", "-na": "a", "-n=a": "a", "-n a --namespace=b": "b", "--name a": "", "-n": ""} {
		if got := kube.FlagValue(strings.Fields(line), "--namespace", "-n"); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
