package jinja

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/lang/document"
	"github.com/stile-workflows/stile/engine/model"
)

// TestTablesAgreeWithAnsible holds each row to what ansible-core 2.20.3 gave for it.
// A row is an expression, or a whole template as a JSON string, and then its value or "error".
func TestTablesAgreeWithAnsible(t *testing.T) {
	tables, _ := filepath.Glob("testdata/*.txt")
	if len(tables) == 0 {
		t.Fatal("there are no tables")
	}
	variables := asDict(FromYAML(document.Python.ReadOne(model.File{Data: must(os.ReadFile("testdata/variables.yml"))}, &document.Report{})))
	before := Encode(variables)
	for _, table := range tables {
		for i, row := range strings.Split(string(must(os.ReadFile(table))), "\n") {
			if row == "" || strings.HasPrefix(row, "# ") {
				continue
			}
			source, want, _ := strings.Cut(row, "  => ")
			template := "{{ " + source + " }}"
			_ = json.Unmarshal([]byte(source), &template) // which leaves it alone if the row is an expression
			value, err := scopeOf(variables, nil).Fill(template)
			switch {
			case want == "error" && err != nil && !errors.Is(err, errInternal):
			case err != nil:
				t.Errorf("%s:%d: %s\n got %v\nwant %s", table, i+1, source, err, want)
			case want == "error" || Encode(value) != Encode(must(Decode(want))):
				t.Errorf("%s:%d: %s\n got %s\nwant %s", table, i+1, source, JSON(value), want)
			}
		}
	}
	if Encode(variables) != before {
		t.Error("a template changed a variable")
	}
}

func scopeOf(authored, data *Dict) *Scope {
	session := &Session{Cache: &Cache{}, Now: time.Unix(86400, 0), Rand: rand.New(rand.NewPCG(1, 2))}
	return &Scope{Session: session, Find: func(name string) (Value, bool, bool) {
		if value, ok := authored.Get(name); ok {
			return value, true, true
		}
		value, ok := data.Get(name)
		return value, false, ok
	}}
}
