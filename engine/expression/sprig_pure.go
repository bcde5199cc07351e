package expression

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"reflect"
	"time"
	_ "time/tzdata" // a zone means the same on a machine that has no zone files

	"github.com/google/uuid"
)

const (
	digits  = "0123456789"
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	ascii   = digits + letters + " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// pureSprig returns our version of a Sprig function that would read the clock,
// the local zone, global randomness or Go's map order, and nil for any other.
func (e *evaluation) pureSprig(name string) any {
	switch name {
	case "now":
		return e.Now
	case "ago":
		return func(date any) string { return e.Now().Sub(e.timeOf(date)).Round(time.Second).String() }
	case "date":
		return func(layout string, date any) string { return e.dateInZone(layout, date, "UTC") }
	case "dateInZone", "date_in_zone":
		return e.dateInZone
	case "htmlDate":
		return func(date any) string { return e.dateInZone(time.DateOnly, date, "UTC") }
	case "htmlDateInZone":
		return func(date any, zone string) string { return e.dateInZone(time.DateOnly, date, zone) }
	case "toDate":
		return func(layout, text string) time.Time { date, _ := parseDate(layout, text); return date }
	case "mustToDate":
		return parseDate
	case "durationRound":
		return e.durationRound
	case "randAlpha":
		return e.randomText(letters)
	case "randAlphaNum":
		return e.randomText(letters + digits)
	case "randNumeric":
		return e.randomText(digits)
	case "randAscii":
		return e.randomText(ascii)
	case "randInt":
		return func(low, high int) int { return low + e.random().IntN(high-low) }
	case "randBytes":
		return func(n int) string { return base64.StdEncoding.EncodeToString(e.randomBytes(n)) }
	case "uuidv4":
		return e.uuid
	case "shuffle":
		return e.shuffle
	case "keys":
		return keysOfAll
	case "values":
		return e.Values
	case "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite":
		return mergeCopies(sprigFunctions()[name])
	}
	return nil
}

// timeOf reads a date as Sprig does: what is neither a time nor Unix seconds means now.
func (e *evaluation) timeOf(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case int:
		return time.Unix(int64(date), 0)
	case int64:
		return time.Unix(date, 0)
	}
	return e.Now()
}

func (e *evaluation) dateInZone(layout string, date any, zone string) string {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		location = time.UTC
	}
	return e.timeOf(date).In(location).Format(layout)
}

func parseDate(layout, text string) (time.Time, error) {
	return time.ParseInLocation(layout, text, time.UTC)
}

func (e *evaluation) durationRound(duration any) string {
	if since, ok := duration.(time.Time); ok {
		duration = int64(e.Now().Sub(since))
	}
	return sprigFunctions()["durationRound"].(func(any) string)(duration)
}

// random panics, as functions do inside expr, which makes an error of it.
func (e *evaluation) random() *rand.Rand {
	e.env.witness.note("chance")
	if e.env.Rand == nil {
		panic(errors.New("random values are not available here"))
	}
	return e.env.Rand
}

func (e *evaluation) randomText(alphabet string) func(int) string {
	return func(n int) string {
		text := make([]byte, max(n, 0))
		for i := range text {
			text[i] = alphabet[e.random().IntN(len(alphabet))]
		}
		return string(text)
	}
}

func (e *evaluation) randomBytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(e.random().Uint32())
	}
	return data
}

func (e *evaluation) uuid() (string, error) {
	id, err := uuid.NewRandomFromReader(bytes.NewReader(e.randomBytes(len(uuid.Nil))))
	return id.String(), err
}

func (e *evaluation) shuffle(text string) string {
	runes := []rune(text)
	e.random().Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return string(runes)
}

func keysOfAll(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, sortedKeys(dict)...)
	}
	return keys
}

// mergeCopies keeps a merge from tying a map to itself, and then recursing without end.
func mergeCopies(merge any) any {
	deepCopy := sprigFunctions()["deepCopy"].(func(any) any)
	return reflect.MakeFunc(reflect.TypeOf(merge), func(in []reflect.Value) []reflect.Value {
		in[1] = reflect.ValueOf(deepCopy(in[1].Interface()))
		return reflect.ValueOf(merge).CallSlice(in)
	}).Interface()
}
