package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
)

// jsonComment is a line that no JSON has.
var jsonComment = regexp.MustCompile(`(?m)^[ \t]*(#|//).*$`)

// jsonStart tells JSON from a title in brackets.
var jsonStart = regexp.MustCompile(`^((\s*(#|//).*\n)*\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$)`)

// readJSON reads objects that follow one another, or one list of them.
func (r *reader) readJSON(text string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	inList := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inList {
		_, _ = decoder.Token() // the bracket
	}
	line, counted, keys := 1, 0, map[string]string{}
	nextLine := func() int {
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], " \t\n,"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		return line
	}
	for decoder.More() && !r.failed {
		row := Row{Line: nextLine()}
		var object json.RawMessage
		err := decoder.Decode(&object)
		if err == nil {
			row.Parameters, err = r.readObject(object, row.Line, keys)
		}
		if err != nil {
			r.errorf(row.Line, "the row that starts here is not valid: %v", err)
		}
		r.add(row)
	}
	if r.failed {
		return
	}
	rest := strings.TrimSpace(text[decoder.InputOffset():])
	if inList && rest != "]" {
		r.errorf(nextLine(), "the list must end here with ], and nothing may follow it")
	} else if !inList && rest != "" {
		r.errorf(nextLine(), "%.20q is not a JSON object", rest)
	}
}

// readObject gives a value that is not text as its JSON. keys remembers what each key stands for.
func (r *reader) readObject(object json.RawMessage, line int, keys map[string]string) (parameters []model.Parameter, err error) {
	decoder, seen := json.NewDecoder(bytes.NewReader(object)), map[string]bool{}
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, errors.New(`it must be an object, such as {"name": "value"}`)
	}
	for decoder.More() {
		token, _ := decoder.Token() // It has been parsed once.
		key := token.(string)
		if _, met := keys[key]; !met {
			keys[key] = r.column(key, line)
		}
		var value json.RawMessage
		_ = decoder.Decode(&value)
		p := model.Parameter{Name: keys[key]}
		switch {
		case p.Name == "":
			continue
		case seen[p.Name]:
			return nil, errors.New("it gives " + p.Name + " twice")
		case value[0] == '"':
			_ = json.Unmarshal(value, &p.Value)
		default:
			var compact bytes.Buffer
			_ = json.Compact(&compact, value)
			p.Value = compact.String()
		}
		seen[p.Name] = true
		if string(value) != "null" {
			parameters = append(parameters, p)
		}
	}
	return parameters, nil
}
