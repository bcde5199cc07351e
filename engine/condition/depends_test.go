package condition

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
)

func mustParse(t *testing.T, text string) *Depends {
	t.Helper()
	d, err := ParseDepends(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// namedAfter gives each task the result that is its name.
func namedAfter(task string, result Result) bool { return task == string(result) }

func TestDependsHolds(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "Succeeded": true, "Skipped": true, "Daemoned": true, "Failed": false, "Omitted": false, "Running": false,
		"Failed.Failed": true, "Failed.Errored": false, "Running.Running": true, "Skipped.Succeeded": false,
		"!Failed": true, "!!Failed": false, "!(!Failed)": false, "!(Failed || Skipped)": false, "!(Failed && Skipped)": true,
		"Skipped || Failed && Failed": true, "(Skipped || Failed) && Failed": false, "!Skipped || Skipped": true,
		"AllFailed.AllFailed&&\n\tAnySucceeded.AnySucceeded": true,
	} {
		if got := mustParse(t, text).Holds(namedAfter); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestDependsTasksAndAsks(t *testing.T) {
	d := mustParse(t, "b-2 && (1a.Failed || !b-2.Omitted) && A")
	if !slices.Equal(d.Tasks(), []string{"1a", "A", "b-2"}) {
		t.Errorf("tasks %q", d.Tasks())
	}
	if !d.Asks("1a", Failed) || !d.Asks("b-2", Omitted) || d.Asks("A", Succeeded) || d.Asks("1a", Omitted) {
		t.Errorf("asks %v", d.asked)
	}
}

func TestDependsErrorsGiveTheColumn(t *testing.T) {
	for text, want := range map[string]string{
		"a &&":                       "column 5: expected the name of a task",
		"a & b":                      "column 3: expected && or ||",
		"é b":                        "column 3: expected && or ||",
		"a.failed":                   "column 3: expected one of the results",
		"a.":                         "column 3: expected one of the results",
		"(a || b":                    "column 8: expected &&, || or )",
		"a)":                         "column 2",
		"()":                         "column 2",
		"a || {{b}}":                 "column 6",
		strings.Repeat("(", 100_000): "limit of 100",
	} {
		if _, err := ParseDepends(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestAWideDependsAsksOnceForEachOperand(t *testing.T) {
	names := make([]string, 10_000)
	for i := range names {
		names[i] = "t" + strconv.Itoa(i)
	}
	d := mustParse(t, strings.Repeat("!", 100_000)+strings.Join(names, " && "))
	calls := 0
	if !d.Holds(func(string, Result) bool { calls++; return true }) || calls != len(names) || len(d.Tasks()) != len(names) {
		t.Errorf("%d calls, %d tasks", calls, len(d.Tasks()))
	}
}

// FuzzDepends holds what parses against expr-lang, with which Argo evaluates it.
func FuzzDepends(f *testing.F) {
	for _, text := range []string{"a", "a.Failed || b && !c", "!(a || !(b-1.Omitted && c))", "a ||", "((a)", "a.b.c"} {
		f.Add(text, "seed")
	}
	operand := regexp.MustCompile(`[^\s\pZ\x0b\x85&|!()]+`)
	f.Fuzz(func(t *testing.T, text, seed string) {
		d, err := ParseDepends(text)
		if err != nil || len(d.Tasks()) == 0 || len(text) > 400 {
			return
		}
		is := func(task string, result Result) bool {
			return crc32.ChecksumIEEE([]byte(seed+task+string(result)))%3 == 0
		}
		constants := operand.ReplaceAllStringFunc(text, func(word string) string {
			task, result, dotted := strings.Cut(word, ".")
			if !slices.Contains(d.Tasks(), task) || dotted && !d.Asks(task, Result(result)) {
				t.Fatalf("%q was not recorded", word)
			}
			if dotted {
				return strconv.FormatBool(is(task, Result(result)))
			}
			return fmt.Sprint(is(task, Succeeded) || is(task, Skipped) || is(task, Daemoned))
		})
		if want, err := expr.Eval(constants, nil); err != nil || want != d.Holds(is) {
			t.Fatalf("%s is %v, %v", constants, want, err)
		}
	})
}
