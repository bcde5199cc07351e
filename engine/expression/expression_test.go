package expression

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func checkValues(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if got, err := new(Cache).Render("{{="+source+"}}", testEnv()); got != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func checkErrors(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		_, err := new(Cache).Eval(source, testEnv())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.200s\n got %v\nwant one line with %q", source, err, want)
		}
	}
}

func TestVariablesInExpressions(t *testing.T) {
	checkValues(t, map[string]string{
		`inputs.parameters.n + "1"`:                         "51",
		`asInt(inputs.parameters.n) + asFloat("0.5")`:       "5.5",
		`int(inputs.parameters.n) in 1..1000000000`:         "true",
		`inputs.parameters.n not in ["4"]`:                  "true",
		`inputs.parameters`:                                 `{"a-b":"n","n":"5"}`,
		`inputs.parameters[inputs.parameters['a-b']]`:       "5",
		`"n" in inputs.parameters`:                          "true",
		`workflow.labels['example.com/team']`:               "core",
		`workflow.labels.example['com/team']`:               "core",
		`let k = 'example.com/team'; workflow.labels[k]`:    "core",
		`let steps = steps['say-it']; steps.status`:         "Succeeded",
		`(let workflow = 1; workflow) + len(workflow.name)`: "5",
		`map(['say-it'], steps[#].status)`:                  `["Succeeded"]`,
		`workflow.name[1:3]`:                                "em",
		`$env.workflow.name + $env['inputs.parameters.n']`:  "demo5",
		`steps.skip.outputs.result ?? 'fallback'`:           "fallback",
		`steps.skip.outputs.result == 'a'`:                  "false",
		`steps.typo.status ?? steps.other.status ?? 'c'`:    "c",
		`steps.typo?.outputs?.result == nil`:                "true",
		`steps.typo.status == nil`:                          "true",
		`inputs.parameters.unset == 'a'`:                    "false",
		`steps.skip`:                                        `{"outputs":{"result":null}}`,
		`response.statusCode == 200 && isFailed('b', 'a')`:  "true",
		`response.headers['A'][0]`:                          "b",
		`response.body?.x[0] ?? 'none'`:                     "none",
		`filter([1, 3], {# > 1}) | toJSON() | fromJSON()`:   "[3]",
		`toJson({a: [1, "x"]}) + string(2)`:                 `{"a":[1,"x"]}2`,
		`reduce(1..4, #acc + #, 0)`:                         "10",
		`if 1 < 2 { 'y' } else { 'n' }`:                     "y",
	})
}

func TestAnExpressionFetchesOnlyWhatItReaches(t *testing.T) {
	env := testEnv()
	env.Scope.(*mapScope).values["tasks.lost.status"] = "Failed"
	got, err := new(Cache).Eval(`let n = 'lost'; true ? tasks[n].status : tasks.lost.outputs.parameters.big`, env)
	if asked := slices.Compact(env.Scope.(*mapScope).asked); got != "Failed" || err != nil || !slices.Equal(asked, []string{"tasks.lost.status"}) {
		t.Errorf("got %v, %v, having asked for %q", got, err, asked)
	}
}

func TestBareEnvHoldsEveryRoot(t *testing.T) {
	env := Env{Scope: &mapScope{values: map[string]string{"item": "a", "workflow.name": "w"}}, Extra: map[string]any{"n": 1}}
	if got, err := new(Cache).Render("{{=$env}}", env); got != `{"item":"a","n":1,"workflow":{"name":"w"}}` || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEvalAndHolds(t *testing.T) {
	var c Cache
	if got, err := c.Eval("steps.skip.outputs.result", testEnv()); got != nil || err != nil {
		t.Errorf("an absent variable: %v, %v", got, err)
	}
	if _, err := c.Eval("inputs.parameters.typo", testEnv()); !errors.Is(err, ErrUndefined) {
		t.Errorf("an undefined variable: %v", err)
	}
	if holds, err := c.Holds("{{inputs.parameters.n}} > 4", testEnv()); !holds || err != nil {
		t.Errorf("with a tag: %v, %v", holds, err)
	}
	if _, err := c.Holds("'true'", testEnv()); err == nil || !strings.Contains(err.Error(), "true or false") {
		t.Errorf("a string: %v", err)
	}
	if _, err := c.Holds("steps.skip.outputs.result", testEnv()); !errors.Is(err, ErrAbsent) {
		t.Errorf("nil: %v", err)
	}
	checkErrors(t, map[string]string{
		" ":                    "empty",
		"1 +":                  "column",
		"nope(1)":              "no function nope",
		"sprig.nope(1)":        "no function sprig.nope",
		"sprig.env('HOME')":    "not supported",
		"sprig.genCA('a', 1)":  "not supported",
		"sprig.trim()":         "takes 1 arguments",
		"sprig.repeat('a', 1)": "argument 1 must be int",
		"sprig.div(1, 0)":      "divide by zero",
		"sprig.fail('stop')":   "sprig.fail: stop",
		"asInt('x')":           "int(x)",
		"keys(1)":              "need a map",
	})
}

func TestJSONPath(t *testing.T) {
	cases := map[string]string{}
	for path, want := range map[string]string{
		`$.n`:                          "1234567",
		`$.a-b.1`:                      "x",
		`$["a-b"]`:                     `{"1":"x"}`,
		`$.l[-1].k`:                    "q",
		`$.l.[0].k`:                    "p",
		`$.l.length`:                   "2",
		`$.l[0:1]`:                     `[{"k":"p","v":1.5}]`,
		`$.l[1,0].k`:                   `["q","p"]`,
		`$.l[*].k`:                     `["p","q"]`,
		`$.m.*`:                        "[2,3,1]",
		`$..v`:                         "[1.5,3]",
		`$.l[?(@.k=="p")].v`:           "[1.5]",
		`$.l[?(@.v>1.6 && @.v<4)].k`:   `["q"]`,
		`$.l[?(@.k=="no.such-value")]`: "[]",
	} {
		cases["jsonpath(workflow.parameters.doc, '"+path+"')"] = want
	}
	cases["jsonpath(inputs.parameters, '$[0].value') + fromJSON(inputs.parameters)[0].name"] = "5n"
	cases["jsonpath(response, '$.statusCode')"] = "200"
	checkValues(t, cases)
	checkErrors(t, map[string]string{
		`jsonpath('{"a":1}', '$.b')`:      "keys a",
		`jsonpath('nope', '$')`:           "not JSON",
		`jsonpath('{}', '$[')`:            "jsonpath",
		`jsonpath('{}', '$..*..*..*..*')`: "limit",
	})
}

func TestTimeAndOrderComeFromTheEnv(t *testing.T) {
	checkValues(t, map[string]string{
		`now()`:                                "2024-02-29T23:30:00Z",
		`(now() - date('2024-02-29')).Hours()`: "23.5",
		`now().Add(duration('1h')).Format('01-02')`:                  "03-01",
		`now() > date('2024-01-01') && now().Year() == 2024`:         "true",
		`sprig.date('2006-01-02 15', sprig.now())`:                   "2024-02-29 23",
		`sprig.date('2006', 'any text means now')`:                   "2024",
		`sprig.dateInZone('15', 0, 'Asia/Tokyo')`:                    "09",
		`sprig.htmlDate(sprig.dateModify('1h', now()))`:              "2024-03-01",
		`sprig.ago(sprig.toDate('2006-01-02', '2024-02-29'))`:        "23h30m0s",
		`sprig.durationRound(date('2024-02-29'))`:                    "23h",
		`values({c: 1, a: 2, b: 3})`:                                 "[2,3,1]",
		`fromPairs(toPairs({b: 1, a: 2})).a`:                         "2",
		`sprig.keys(sprig.dict('c', 1, 'a', 2, 'b', 3))`:             `["a","b","c"]`,
		`sprig.merge({a: 1}, {a: 2, b: 3})`:                          `{"a":1,"b":3}`,
		`sprig.upper(sprig.trim(' a '))`:                             "A",
		`sprig.default('d', steps.skip.outputs.result)`:              "d",
		`sprig.seq(3) + sprig.indent(1, 'a') + sprig.repeat(2, 'b')`: "1 2 3 abb",
		`sprig.regexReplaceAll('a(.)', 'abac', '$1')`:                "bc",
	})
}

func TestRandomnessComesFromTheEnv(t *testing.T) {
	for source, pattern := range map[string]string{
		"sprig.randAlpha(20)":       `^[A-Za-z]{20}$`,
		"sprig.randAlphaNum(20)":    `^\w{20}$`,
		"sprig.randNumeric(20)":     `^\d{20}$`,
		"sprig.randAscii(20)":       `^[ -~]{20}$`,
		"sprig.randBytes(9)":        `^[\w+/]{12}$`,
		"sprig.randInt(1000, 9999)": `^\d{4}$`,
		"sprig.shuffle('abcdefgh')": `^[a-h]{8}$`,
		"sprig.uuidv4()":            `^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$`,
	} {
		var c Cache
		env, tag := testEnv(), "{{="+source+"}}"
		first, err := c.Render(tag, env)
		second, _ := c.Render(tag, env)
		replayed, _ := c.Render(tag, testEnv())
		if err != nil || !regexp.MustCompile(pattern).MatchString(first) || first == second || first != replayed {
			t.Errorf("%s: %q, then %q, replayed as %q, %v", source, first, second, replayed, err)
		}
	}
}

func TestLimits(t *testing.T) {
	const big = "let s = sprig.repeat(4000000, 'a'); "
	cases := map[string]string{strings.Repeat("1+", maxSyntaxNodes) + "1": "nodes"}
	for _, source := range []string{
		"1..1000000000000",
		"repeat('ab', 1000000000)",
		"let r = 1..2000000; all(r, any(r, true))",
		"let r = 1..1000000; all(r, 1 in r)",
		"uniq(1..100000)",
		big + "map(1..1000, s + 'x')",
		big + "map(1..1000, s)",
		big + "any(1..1000000, s contains 'b')",
		big + "let a = [s,s,s,s]; let b = [a,a,a,a]; let c = [b,b,b,b]; c == c",
		big + "sprig.replace('a', s, s)",
		big + "sprig.wrapWith(1, s, s)",
		big + "sprig.join(s, 1..1000)",
		big + "sprig.regexReplaceAll('', '" + strings.Repeat("b", 100) + "', s)",
		"let s = 1..400000; count(1..400000, {sum(s) > 0})",
		"let s = 1..400000; let t = 1..400000; count(s, {s == t})",
		"let s = 1..400000; let l = [s, s]; count(s, {(1..2) in l || s in l})",
		"count(1..1000000, {" + strings.Repeat("# * 2 > 0 && ", 1000) + "true})",
		"uniq(map(1..3000, 1..500))",
		"count(1..1000000, {timezone('Europe/Zurich') != nil})",
		big + "count(1..1000000, {indexOf(s, 'b') > 0})",
		big + "count(1..1000000, {len(s) > 0})",
		big + "count(1..1000000, {s[1:] == ''})",
		big + "let m = {a: 1}; count(1..1000000, {m[s] == 1})",
		big + "sortBy(1..100000, s)",
		big + "trim(s, sprig.repeat(100000, 'é') + 'a')",
		big + "sprig.trimAll(sprig.repeat(100000, 'é') + 'a', s)",
		big + "s matches '(a?){1000}b'",
		big + "s matches '(a?){1000}' + 'b'",
		big + "sprig.regexMatch('(a?){1000}b', s)",
		big + "sprig.regexSplit('\\\\Ba*b|a', s, -1)",
		"jsonpath('[[[[[[[[1]]]]]]]]', '$" + strings.Repeat("[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]", 8) + "')",
		"jsonpath(toJson(1..100000), '$[?count($[*]) < 0]')",
		"let d = toJson(1..100000); count(1..100000, {len(jsonpath(d, '$[?@ < 0]')) > 0})",
		"sprig.repeat(1000000000000, 'ab')",
		"sprig.nindent(1000000000000, 'a')",
		"sprig.until(1000000000000)",
		"sprig.untilStep(9223372036854775806, 9223372036854775807, 5)",
		"sprig.seq(-1000000000000)",
		"sprig.seq(1, 2, 1000000000000)",
		"sprig.randAlpha(1000000000000)",
		"sprig.mustUniq(1..100000)",
		"let d = {}; sprig.set(d, 'self', d)",
		"'" + strings.Repeat("a", maxSourceBytes) + "'",
	} {
		cases[source] = "the limit of"
	}
	checkErrors(t, cases)
	const words = "let s = sprig.repeat(100000, 'two words '); "
	checkValues(t, map[string]string{
		"len(filter(map(1..100000, ({n: # + 1})), .n % 2 == 0))":                        "50000",
		"let l = map(1..3000, string(#)); count(l, # in l)":                             "3000",
		"len(jsonpath(toJson(map(1..50000, ({id: #, n: 'x'}))), '$[?(@.id > 10)].id'))": "49990",
		words + "len(sprig.regexFindAll('[a-z]+', s, -1))":                              "200000",
		words + "len(sprig.regexReplaceAll('x*', 'é' + s[:9], '-'))":                    "21",
		words + "s matches '(?i)error: .*(disk|memory) is full'":                        "false",
	})
}

func TestExpressionsShareAnAllowance(t *testing.T) {
	var c Cache
	env := Env{Allowance: &Allowance{}}
	_, err := c.Render(strings.Repeat("{{= any(1..3000000, true) }}", 1000), env)
	if !errors.Is(err, errAllowance) {
		t.Errorf("got %v", err)
	}
}

func TestReferences(t *testing.T) {
	got, err := References(`{{ a.b }} {{a.b}} {{x.{{y}}}} {{= {{z}} + ( }} {{=1 +}}
		{{= let v = steps['a-b'].status; sprig.trim(v) + f(tasks[k].id) + (p.q ?? asInt($env.r)) + now().Format(s?.t) }}`)
	want := "{{a.b}} {{y}} {{z}} steps.a-b.status sprig.trim() f() tasks k p.q? asInt() r s.t?"
	if spell(got) != want || err == nil || !strings.HasPrefix(err.Error(), "{{=1 +}}") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %s, %v", spell(got), err)
	}
	for source, want := range map[string]string{
		"a.b == a.b + c":  "a.b c",
		"{{a}} {{b}} c":   "{{a}} {{b}}",
		"all(l, #.x > 1)": "l",
	} {
		if got, err := ExpressionReferences(source); spell(got) != want || err != nil {
			t.Errorf("%s: got %s, %v", source, spell(got), err)
		}
	}
	if _, err := ExpressionReferences("a =="); err == nil {
		t.Error("a broken expression compiled")
	}
}

func spell(references []Reference) string {
	var words []string
	for _, r := range references {
		switch {
		case r.Kind == PlainTag:
			r.Name = "{{" + r.Name + "}}"
		case r.Called:
			r.Name += "()"
		case r.Optional:
			r.Name += "?"
		}
		words = append(words, r.Name)
	}
	return strings.Join(words, " ")
}

func TestStringArguments(t *testing.T) {
	got := StringArguments(`isFailed("a", x, "b") || !isDone('c', '{{item}}') || other("d")`, "isFailed", "isDone")
	if !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("got %q", got)
	}
}
