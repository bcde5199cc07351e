package jinja

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Text spells a value as Python's str does.
func Text(v Value) string {
	if text, ok := v.(string); ok {
		return text
	}
	return repr(v)
}

func repr(v Value) string {
	switch v := defined(v).(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case float64:
		return floatText(v)
	case string:
		return Quote(v)
	case []Value:
		return "[" + strings.Join(mapped(v, repr), ", ") + "]"
	case *Dict:
		return "{" + strings.Join(mapped(v.Keys(), func(key Value) string { return repr(key) + ": " + repr(v.At(key)) }), ", ") + "}"
	case moment:
		return v.iso(" ")
	case span:
		return v.String()
	case Omit:
		failf("omit cannot be part of a text")
	}
	failf("a value of the type %s cannot be printed", typeName(v))
	return ""
}

func floatText(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Quote spells a string as Python's repr does.
func Quote(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out := []rune{quote}
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', r)
		case unicode.IsPrint(r):
			out = append(out, r)
		default:
			out = append(out, []rune(strings.Trim(strconv.QuoteRune(r), "'"))...)
		}
	}
	return string(append(out, quote))
}

var (
	percentField = regexp.MustCompile(`%(?:\(([^)]*)\))?([-+ 0#]*\d{0,4}(?:\.\d{1,3})?)([a-zA-Z%])`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}`)
	braceSpec    = regexp.MustCompile(`^(?:(.)?([<>^]))?([+ ]?)(0?)(\d{0,4})(,?)(\.\d{1,3})?([sdfxXobeg%]?)$`)
	thousands    = regexp.MustCompile(`^([-+ ]?\d+)(\d{3})`)
)

// percentFormat is Python's % on a string.
func percentFormat(format string, operand Value) string {
	args, ok := operand.([]Value)
	// A tuple is a list here, so a list counts as one value where only one is wanted.
	if !ok || len(args) > 1 && len(percentField.FindAllString(strings.ReplaceAll(format, "%%", ""), 2)) == 1 {
		args = []Value{operand}
	}
	size := 0
	return percentField.ReplaceAllStringFunc(format, func(field string) string {
		match := percentField.FindStringSubmatch(field)
		var value Value
		switch {
		case match[3] == "%":
			return "%"
		case match[1] != "":
			value = item(operand, match[1])
		case len(args) == 0:
			failf("there are too few values for the format %q", format)
		default:
			value, args = args[0], args[1:]
		}
		text := formatted(value, match[2], match[3])
		size += len(text)
		checkSize(size)
		return text
	})
}

func formatted(v Value, flags, verb string) string {
	switch verb {
	case "s", "":
		return fmt.Sprintf("%"+flags+"s", Text(v))
	case "r":
		return fmt.Sprintf("%"+flags+"s", repr(v))
	case "d", "i", "x", "X", "o", "b":
		n, ok := whole(v)
		if !ok {
			n = int(asFloat(v))
		}
		return fmt.Sprintf("%"+flags+strings.Replace(verb, "i", "d", 1), n)
	case "f", "e", "E", "g":
		if !strings.Contains(flags, ".") {
			flags += ".6"
		}
		return fmt.Sprintf("%"+flags+verb, asFloat(v))
	case "%":
		return fmt.Sprintf("%"+flags+"f%%", 100*asFloat(v))
	}
	failf("the format %%%s is not supported", verb)
	return ""
}

// braceFormat is Python's str.format.
func braceFormat(c *call) Value {
	next, size := 0, 0
	return braceField.ReplaceAllStringFunc(c.text(), func(field string) string {
		if field == "{{" || field == "}}" {
			return field[:1]
		}
		match := braceField.FindStringSubmatch(field)
		position, err := strconv.Atoi(match[1])
		if match[1] == "" {
			position = next
			next++
		} else if err != nil {
			position = math.MaxInt
		}
		text := formattedBySpec(c.need(position, match[1]), match[2])
		size += len(text)
		checkSize(size)
		return text
	})
}

func formattedBySpec(v Value, spec string) string {
	match := braceSpec.FindStringSubmatch(spec)
	if match == nil {
		failf("the format %q is not supported", spec)
	}
	fill, align, sign, zero, comma, precision, verb := match[1], match[2], match[3], match[4], match[6], match[7], match[8]
	width, _ := strconv.Atoi(match[5])
	if verb == "" && is[int](v) {
		verb = "d"
	} else if verb == "" && is[float64](v) && precision != "" {
		verb = "g"
	}
	if zero != "" {
		sign += zero + match[5]
	}
	text := formatted(v, sign+precision, verb)
	for comma != "" && thousands.MatchString(text) {
		text = thousands.ReplaceAllString(text, "$1,$2")
	}
	if align == "" && is[string](v) {
		align = "<"
	}
	return pad(text, width, fill, align)
}

func pad(text string, width int, fill, align string) string {
	if fill == "" {
		fill = " "
	}
	room := min(max(width-length(text), 0), math.MaxInt32)
	checkSize(room * len(fill))
	before := room
	switch align {
	case "<":
		before = 0
	case "^":
		before = room / 2
	case "center": // which differs from ^ in where an odd space goes
		before = room/2 + room&width&1
	}
	return strings.Repeat(fill, before) + text + strings.Repeat(fill, room-before)
}
