package jinja

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// jsonWriter has the options of Python's json.dumps.
type jsonWriter struct {
	strings.Builder
	comma, colon string
	// indent is negative for one line.
	indent        int
	sorted, ascii bool
	// typedKeys writes a key that is not a string as it is, which JSON does not allow.
	typedKeys bool
}

// Encode spells data for Decode: as JSON, but for keys that are not strings.
func Encode(v Value) string {
	return (&jsonWriter{comma: ",", colon: ":", indent: -1, typedKeys: true}).text(v)
}

// JSON spells data as Python does by default, but leaves all of Unicode as it is.
func JSON(v Value) string { return (&jsonWriter{comma: ", ", colon: ": ", indent: -1}).text(v) }

// ASCIIJSON spells data just as Python does by default.
func ASCIIJSON(v Value) string {
	return (&jsonWriter{comma: ", ", colon: ": ", indent: -1, ascii: true}).text(v)
}

func (w *jsonWriter) text(v Value) string {
	w.value(v, 0)
	return w.String()
}

func (w *jsonWriter) value(v Value, depth int) {
	switch v := defined(v).(type) {
	case nil:
		w.WriteString("null")
	case bool, int:
		fmt.Fprint(w, v)
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			w.quote(floatText(v))
		} else {
			w.WriteString(floatText(v))
		}
	case []Value:
		w.container("[]", len(v), depth, func(i int) { w.value(v[i], depth+1) })
	case *Dict:
		keys := v.Keys()
		if w.sorted {
			keys = slices.SortedStableFunc(slices.Values(keys), compare)
		}
		w.container("{}", len(keys), depth, func(i int) {
			if key := keys[i]; w.typedKeys || is[string](key) {
				w.value(key, 0)
			} else {
				w.quote(Encode(key))
			}
			w.WriteString(w.colon)
			w.value(v.At(keys[i]), depth+1)
		})
	default:
		w.quote(Text(v))
	}
}

func (w *jsonWriter) container(brackets string, count, depth int, entry func(int)) {
	newline := func(depth int) {
		if w.indent >= 0 && count > 0 {
			w.WriteString("\n" + strings.Repeat(" ", w.indent*depth))
			checkSize(w.Len())
		}
	}
	w.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			w.WriteString(w.comma)
		}
		newline(depth + 1)
		entry(i)
	}
	newline(depth)
	w.WriteByte(brackets[1])
}

func (w *jsonWriter) quote(text string) {
	w.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case i >= 0:
			w.Write([]byte{'\\', `"\nrtbf`[i]})
		case r < ' ' || w.ascii && r > '\x7f':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
		default:
			w.WriteRune(r)
		}
	}
	w.WriteByte('"')
}

func toJSON(indent Value, sorted bool) function {
	return func(c *call) Value {
		w := &jsonWriter{comma: ", ", colon: ": ", indent: -1}
		w.sorted, w.ascii = truthy(c.arg(-1, "sort_keys", sorted)), truthy(c.arg(-1, "ensure_ascii", true))
		if width := c.arg(0, "indent", indent); width != nil {
			w.comma, w.indent = ",", min(max(asInt(width), 0), 100)
		}
		if separators := elements(c.arg(-1, "separators", "")); len(separators) == 2 {
			w.comma, w.colon = fmt.Sprintf("%.8s", Text(separators[0])), fmt.Sprintf("%.8s", Text(separators[1]))
		}
		return w.text(c.input)
	}
}

// Decode reads JSON, or what Encode wrote, and keeps the order of keys.
func Decode(text string) (Value, error) {
	return guard(func() Value {
		r := &jsonReader{rest: text}
		value := r.value(0)
		if strings.TrimLeft(r.rest, whitespace) != "" {
			r.fail()
		}
		return value
	})
}

type jsonReader struct{ rest string }

var jsonWord = regexp.MustCompile(`^[-+.\w]+`)

func (r *jsonReader) fail() { failf("the text is not valid JSON at %.20q", r.rest) }

func (r *jsonReader) accept(sign string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeft(r.rest, whitespace), sign)
	return found
}

func (r *jsonReader) entries(closer string, entry func()) {
	for first := true; !r.accept(closer); first = false {
		if !first && !r.accept(",") {
			r.fail()
		}
		entry()
	}
}

func (r *jsonReader) value(depth int) Value {
	switch {
	case depth > 4*maxDepth:
		r.fail()
	case r.accept("["):
		items := []Value{}
		r.entries("]", func() { items = append(items, r.value(depth+1)) })
		return items
	case r.accept("{"):
		d := NewDict()
		r.entries("}", func() {
			key := r.value(depth + 1)
			if !r.accept(":") {
				r.fail()
			}
			d.Set(key, r.value(depth+1))
		})
		return d
	case r.accept("null"):
		return nil
	case r.accept("true"):
		return true
	case r.accept("false"):
		return false
	case strings.HasPrefix(r.rest, `"`):
		return r.quoted()
	}
	word := jsonWord.FindString(r.rest)
	if !json.Valid([]byte(word)) {
		r.fail()
	}
	r.rest = r.rest[len(word):]
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	return must(strconv.ParseFloat(word, 64))
}

func (r *jsonReader) quoted() (text string) {
	escaped := false
	for i := 1; i < len(r.rest); i++ {
		switch r.rest[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			text = r.rest[1:i]
			if escaped && json.Unmarshal([]byte(r.rest[:i+1]), &text) != nil {
				r.fail()
			}
			r.rest = r.rest[i+1:]
			return text
		}
	}
	r.fail()
	return ""
}
