package jinja

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

func toInt(c *call) Value {
	if n, ok := whole(c.input); ok {
		return n
	}
	base := asInt(c.arg(1, "base", 10))
	digits := strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(c.text()), "_", ""), map[int]string{2: "0b", 8: "0o", 16: "0x"}[base])
	if n, err := strconv.ParseInt(digits, base, 64); err == nil {
		return int(n)
	}
	if f, ok := parseFloat(digits); ok && math.Abs(f) < math.MaxInt64 {
		return int(f)
	}
	return c.arg(0, "default", 0)
}

// parseFloat is Python's float.
func parseFloat(v Value) (float64, bool) {
	if f, ok := number(v); ok {
		return f, true
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(Text(v)), 64)
	return f, err == nil
}

func toFloat(c *call) Value {
	if f, ok := parseFloat(c.input); ok {
		return f
	}
	return c.arg(0, "default", 0.0)
}

func absolute(c *call) Value {
	if asFloat(c.input) < 0 {
		return c.operate("-", 0, c.input)
	}
	return c.input
}

func round(c *call) Value {
	f, digits := asFloat(c.input), min(asInt(c.arg(0, "precision", 0)), 20)
	switch scale, method := math.Pow10(digits), Text(c.arg(1, "method", "common")); {
	case method == "ceil":
		return math.Ceil(f*scale) / scale
	case method == "floor":
		return math.Floor(f*scale) / scale
	case digits < 0:
		f = math.RoundToEven(f*scale) * math.Pow10(-digits)
	default:
		f = must(strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64))
	}
	if is[int](c.input) {
		return int(f)
	}
	return f
}

func root(c *call) Value {
	base := asFloat(c.arg(0, "base", 2))
	return wholeIfExact(math.Pow(asFloat(c.input), 1/base), func(r float64) bool { return math.Pow(r, base) == asFloat(c.input) })
}

func logarithm(c *call) Value {
	base := asFloat(c.arg(0, "base", math.E))
	return wholeIfExact(math.Log(asFloat(c.input))/math.Log(base), func(r float64) bool { return math.Pow(base, r) == asFloat(c.input) })
}

// wholeIfExact keeps a result of 3 from coming out as 2.9999999999999996, which int would make 2.
func wholeIfExact(f float64, isExact func(float64) bool) float64 {
	if isExact(math.Round(f)) {
		return math.Round(f)
	}
	return f
}

const sizeUnits = "BKMGTPE"

func (c *call) size() float64 {
	size, ok := parseFloat(c.input)
	if !ok {
		failf("a number is needed, not %.80s", repr(c.input))
	}
	return size
}

func humanReadable(c *call) Value {
	size, unit, wanted := c.size(), 0, strings.ToUpper(printed(c.arg(1, "unit", nil)))
	for unit < len(sizeUnits)-1 && (wanted == "" && size >= 1024 || wanted != "" && wanted[0] != sizeUnits[unit]) {
		size, unit = size/1024, unit+1
	}
	name := "Bytes"
	if c.flag(0, "isbits") {
		name = "bits"
	}
	if unit > 0 {
		name = sizeUnits[unit:unit+1] + name[:1]
	}
	return formatted(size, ".2", "f") + " " + name
}

func fileSize(c *call) Value {
	size, base, units := c.size(), 1000.0, strings.Fields("kB MB GB TB PB EB")
	if c.flag(0, "binary") {
		base, units = 1024, strings.Fields("KiB MiB GiB TiB PiB EiB")
	}
	if size == 1 {
		return "1 Byte"
	} else if size < base {
		return formatted(size, "", "d") + " Bytes"
	}
	for size /= base; size >= base && len(units) > 1; units = units[1:] {
		size /= base
	}
	return formatted(size, ".1", "f") + " " + units[0]
}

var sizePattern = regexp.MustCompile(`^(\d*\.?\d+)\s*([KMGTPE]?B?)$`)

func humanToBytes(c *call) Value {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(c.text())))
	if match == nil {
		failf("%q is not a size such as 10 MB", c.text())
	}
	unit := match[2] + strings.ToUpper(printed(c.arg(0, "default_unit", nil))) + "B"
	return int(math.Round(math.Ldexp(must(strconv.ParseFloat(match[1], 64)), 10*max(strings.IndexByte(sizeUnits, unit[0]), 0))))
}
