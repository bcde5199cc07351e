package condition

import (
	"errors"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/expression"
)

// valueScope has the one variable x, and an absent one.
type valueScope string

func (s valueScope) Names(string) []string { return nil }

func (s valueScope) Lookup(name string) (string, error) {
	switch name {
	case "x":
		return string(s), nil
	case "skipped":
		return "", expression.ErrAbsent
	}
	return "", expression.ErrForeign
}

func evaluate(when, x string) (bool, string, error) {
	return new(Whens).Evaluate(when, new(expression.Cache), expression.Env{Scope: valueScope(x)})
}

func TestWhenWithoutTags(t *testing.T) {
	for want, whens := range map[bool][]string{
		true: {
			"", " \n", "true", "heads == heads", "heads == 'heads'", "1 == 1.0", "007 == 7", "0x10 == 16", "10 > 9",
			"'2024-01-02' == '2024-01-02 00:00'", "'2024-01-02T01:00:00+02:00' < '2024-01-02'", "'2024-01-02' =~ '^2024'",
			"abc =~ '^a'", "abc !~ z", `'1' =~ '^\\d$'`, "a in (a, b)", "a IN (a)", "2 in (1 + 1, 3)", "-1 in (-1, 2)", "1 in (3-2, 4)",
			"a_b == a_b", "a.b == 'a.b'", "1.2.3 == '1.2.3'", "north-east-2 == 'north-east-2'", "a--b == 'a--b'", "3rd == '3rd'",
			"5-1 == 4", "2*5-1 == 9", "5--1 == 6", "5- 1 == 4", "10-2-3 == 5", "1==2-1", "-1<0", "7 % 4 == 3", "2 ** 3 == 8",
			"!(a == b)", "( a == b &&\n c == c ) ||\r\n d == d", "a == a ? true : false", `"it's" == 'it\'s'`,
			"[a b] == 'a b'", `a\ b == 'a b'`, "é == 'é'", "IN == 'IN'",
		},
		false: {"false", "heads == tails", "1 == '1'", "true == 'true'", "True == true", "'10' > '9'", "c in (a, b)", "1.2.3 == 1.2.4"},
	} {
		for _, when := range whens {
			if got, _, err := evaluate(when, ""); got != want || err != nil {
				t.Errorf("%q: got %v, %v", when, got, err)
			}
			if err := CheckWhen(when); err != nil {
				t.Errorf("%q: checked as %v", when, err)
			}
		}
	}
}

func TestWhenWithTags(t *testing.T) {
	for _, c := range []struct {
		when, x string
		want    bool
	}{
		{"{{x}} == approved", "true || rejected", false},
		{"'{{x}}' == approved", "a' == 'a' || 'b", false},
		{"{{x}} == 'two words'", " two words\n", true},
		{"'{{x}}' == 'a'", " a", false},
		{`"<{{x}}>" == '<a\\"b>'`, `a\"b`, true},
		{"{{x}} == ''", "", true},
		{"{{x}} != a", "", true},
		{"{{x}} == true", "true", true},
		{"'{{x}}' == true", "true", false},
		{"{{x}} && true", "false", false},
		{"{{x}} > 2", " 3", true},
		{"{{x}} < 0", "-3.5", true},
		{"{{x}} == '1e3'", "1e3", true},
		{"{{x}} == heads", `"heads"`, true},
		{"{{x}} == a", `"a" || "a"`, false},
		{"{{x}} != []", "[]", false},
		{"{{x}} != []", `["a"]`, true},
		{"{{x}} == 'in'", "in", true},
		{"{{x}}-1 == 4", "5", true},
		{"{{x}}-1 == 'web-1'", "web", true},
		{"{{x}} == 4", "5-1", false},
		{"{{x}} == 2024-01-02", "2024-01-02", true},
		{"{{x}} == 2024-01-02", "2024-02-01", false},
		{"'{{x}}' > '2024-01-02'", "2024-01-02 00:01", true},
		{"v{{x}} == v5", "5", true},
		{"{{x}}.{{x}} == 5.5", "5", true},
		{"{{x}} == north-east-2", "north-east-2", true},
		{"{{x}} =~ '^12'", "123", true},
		{"a in ({{x}})", "a, b", true},
		{"c in ({{x}})", "a, b", false},
		{"a in ( {{x}} )", "a", true},
		{"a in ({{x}})", "", false},
		{"'a,b' in ({{x}})", `1, "a,b"`, true},
		{"2 in ({{x}})", "1,2", true},
		{"a in ({{x}}, c)", "a, b", false},
		{"z in ({{x}})", "a) || (true", false},
		{"{{x}}", "1 < 2", true},
		{" {{x}}\n", "1 > 2", false},
		{"{{x}}", "", true},
		{"1 {{=x}} 2", "<", true},
		{"{{= x != 'plain' }}", "it's \"{{odd}}\"\n", true},
		{"'{{other}}' != ''", "", true},
		{"\"{{= x }}\"\nin\n(\"{{= ['always', 'test'] | join('\",\"') }}\",\"\")\n", "test", true},
	} {
		if got, _, err := evaluate(c.when, c.x); got != c.want || err != nil {
			t.Errorf("%q with %q: got %v, %v", c.when, c.x, got, err)
		}
		if err := CheckWhen(c.when); err != nil {
			t.Errorf("%q: checked as %v", c.when, err)
		}
	}
}

func TestWhenErrors(t *testing.T) {
	for _, c := range []struct {
		when, want string
		certain    bool
	}{
		{"yes", "true or false", false},
		{"{{x}} > 1", "compare numbers with numbers", false},
		{"a =~ '('", "regexp", false},
		{"{{typo}} == a", "names no variable", false},
		{"(1, 2) in (3 + 0, (1, 2))", "do not fit", false},
		{"{{x}} = a", "compare with ==", true},
		{"{{x}} ==", "missing at the end", true},
		{"== a", "missing before ==", true},
		{"a in ()", "missing before )", true},
		{"two words == a", "in quotes", true},
		{"1 {{x}} 2", "{{= }}", true},
		{"'{{x}} == a", "never closed", true},
		{"(a == a", "never closed", true},
		{"a == a)", "has no (", true},
		{"a == $b", "not an operator", true},
		{"{{= 1 + }}", "column", false},
		{strings.Repeat("(", maxNesting+1), "limit", true},
		{strings.Repeat("a||", maxWhenTokens), "limit", true},
		{strings.Repeat("a", maxWhenBytes+1), "limit", true},
	} {
		if _, _, err := evaluate(c.when, "text"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.when, err, c.want)
		}
		if err := CheckWhen(c.when); (err != nil) != c.certain {
			t.Errorf("%.40q: checked as %v", c.when, err)
		}
	}
	if _, _, err := evaluate("{{skipped}} == a", ""); !errors.Is(err, expression.ErrAbsent) {
		t.Errorf("an absent variable: %v", err)
	}
}

func TestFilledIsOneShortLine(t *testing.T) {
	if _, filled, _ := evaluate("{{x}} ==\n heads\n", "tails"); filled != "tails == heads" {
		t.Errorf("got %q", filled)
	}
	holds, filled, err := evaluate("{{x}} != a", strings.Repeat("é", maxWhenBytes))
	if !holds || err != nil || len(filled) > 250 || !strings.HasSuffix(filled, "é... != a") {
		t.Errorf("got %v, %q, %v", holds, filled, err)
	}
}

func FuzzWhen(f *testing.F) {
	for _, x := range []string{"", "true || a", "') || ('", `"`, `\`, "a, b", "[", "1-1", "{{x}}", "2024-01-02", "\xff"} {
		f.Add("!({{x}} in (a, 'b')) && v{{x}}-1 =~ c", x)
	}
	f.Fuzz(func(t *testing.T, when, x string) {
		for when, want := range map[string]bool{
			"{{x}} == {{x}} && false":           false,
			"'{{x}}' != \"{{x}}\" || true":      true,
			"(v{{x}} != v{{x}}) || false":       false,
			"false && a in ({{x}})":             false,
			"'<{{x}}' == '<{{x}}' && !(1 == 2)": true,
		} {
			if got, _, err := evaluate(when, x); got != want || err != nil {
				t.Fatalf("%q changed %q: %v, %v", x, when, got, err)
			}
		}
		if _, _, err := evaluate(when, x); err == nil && !strings.Contains(strings.ReplaceAll(when, "{{x}}", ""), "{{") {
			if err := CheckWhen(when); err != nil {
				t.Fatalf("it evaluates, but is checked as %v", err)
			}
		}
	})
}

func BenchmarkWhen(b *testing.B) {
	var whens Whens
	var cache expression.Cache
	for b.Loop() {
		if _, _, err := whens.Evaluate("{{x}} == heads", &cache, expression.Env{Scope: valueScope("tails")}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestACostlyConditionIsRefused(t *testing.T) {
	long := strings.Repeat("a", 900_000)
	for _, when := range []string{
		"'" + long + "' =~ '(a?){1000}b'",
		"'" + long + "' !~ '(a?){10' + '00}b'",
		"'" + long + "'" + strings.Repeat(" + 'a'", 4000) + " == 'b'",
	} {
		if _, _, err := new(Whens).Evaluate(when, &expression.Cache{}, expression.Env{}); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.20s...%s: got %v", when, when[len(when)-20:], err)
		}
	}
}
