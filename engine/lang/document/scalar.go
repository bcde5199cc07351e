package document

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var floatSyntax = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// resolve gives an unquoted scalar its type by the rules of YAML 1.1, as the
// Kubernetes tools apply them: dates and base 60 numbers stay text.
func (n *Node) resolve() {
	written := n.Text
	switch written {
	case "", "~", "null", "Null", "NULL":
		n.Kind, n.Text = Null, "null"
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		n.Kind, n.Text = Bool, "true"
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		n.Kind, n.Text = Bool, "false"
	default:
		number, ok := parseNumber(written)
		if !ok {
			return
		}
		n.Kind, n.Text = Number, number
	}
	n.written = written
}

// parseNumber returns the JSON spelling of a YAML number.
func parseNumber(written string) (string, bool) {
	if !strings.ContainsAny(written[:1], "+-.0123456789") {
		return "", false
	}
	digits := strings.ReplaceAll(written, "_", "")
	if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return strconv.FormatInt(i, 10), true
	}
	if u, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return strconv.FormatUint(u, 10), true
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || !floatSyntax.MatchString(digits) {
		return "", false
	}
	spelled, err := json.Marshal(f)
	return string(spelled), err == nil
}

// warnIfChanged tells that a scalar is read as other text than was written.
func (n *Node) warnIfChanged(read string, report *Report) {
	if n.written != "" && n.written != read {
		report.Warnf(n, "%s is read as %s; write %q to keep it as it is", n.written, read, n.written)
	}
}
