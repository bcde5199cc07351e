package condition

import (
	"strconv"
	"strings"
	"time"
)

// bareOperand reads a word as a boolean or a number, or else as text.
func bareOperand(text string) token {
	t := token{text: text, value: text}
	unsigned := strings.TrimPrefix(text, "-")
	if text == "true" || text == "false" {
		t.value = text == "true"
	} else if hex, ok := strings.CutPrefix(text, "0x"); ok {
		if n, err := strconv.ParseUint(hex, 16, 64); err == nil {
			t.value = float64(n)
		}
	} else if strings.Trim(unsigned, "0123456789.") == "" {
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			t.value = n
		}
	}
	return t
}

// timeLayouts are those that govaluate tries on quoted text.
var timeLayouts = []string{
	time.ANSIC, time.UnixDate, time.RubyDate, time.Kitchen, time.RFC3339,
	time.DateOnly, "2006-01-02 15:04", time.DateTime, "2006-01-02 15:04:05-07:00",
	"2006-01-02T15Z0700", "2006-01-02T15:04Z0700", "2006-01-02T15:04:05Z0700",
}

// quotedOperand is text, or Unix seconds if it is in quotes and looks like a time.
func quotedOperand(opener rune, text string) token {
	if opener != '[' && len(text) < 64 && strings.ContainsAny(text, ":-") {
		for _, layout := range timeLayouts {
			if at, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
				return token{text: text, value: float64(at.Unix())}
			}
		}
	}
	return token{text: text, value: text}
}

func isOpener(r rune) bool { return r == '\'' || r == '"' || r == '[' }

func closerOf(opener rune) rune {
	if opener == '[' {
		return ']'
	}
	return opener
}

// valueOperand reads a tag's trimmed value as one literal, or else as text.
func valueOperand(value string) token {
	if text, rest, ok := cutQuoted(value); ok && rest == "" {
		return quotedOperand(rune(value[0]), text)
	}
	return bareOperand(value)
}

func startsQuoted(value string) bool {
	return value != "" && isOpener(rune(value[0]))
}

// cutQuoted removes the quoted literal with which value starts, if it does.
func cutQuoted(value string) (text, rest string, ok bool) {
	if !startsQuoted(value) {
		return "", value, false
	}
	var out strings.Builder
	for i := 1; i < len(value); i++ {
		if rune(value[i]) == closerOf(rune(value[0])) {
			return out.String(), value[i+1:], true
		}
		if value[i] == '\\' && i+1 < len(value) {
			i++
		}
		out.WriteByte(value[i])
	}
	return "", value, false
}

// valueList reads a tag's value as literals with commas between them.
func valueList(value string) []any {
	list := []any{}
	for value != "" {
		_, rest, closed := cutQuoted(value)
		end := len(value)
		// A quote that is never closed takes in all that follows it.
		if comma := strings.IndexByte(rest, ','); comma >= 0 && (closed || !startsQuoted(value)) {
			end = len(value) - len(rest) + comma
		}
		list = append(list, valueOperand(strings.TrimSpace(value[:end])).value)
		value = strings.TrimSpace(value[min(end+1, len(value)):])
	}
	return list
}
