package model

import (
	"regexp"
	"strconv"
)

var (
	quantity = regexp.MustCompile(`^\+?([\d.]+(?:[eE][-+]?\d+)?)([A-Za-z]*)$`)
	suffixes = map[string]float64{
		"": 1, "n": 1e-9, "u": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
		"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
	}
)

// ParseQuantity reads one of Kubernetes' quantities.
func ParseQuantity(text string) (float64, bool) {
	parts := quantity.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	factor, known := suffixes[parts[2]]
	return number * factor, err == nil && known
}
