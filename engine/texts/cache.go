package texts

const (
	maxEntries  = 16_384
	maxKeyBytes = 8 << 20
)

// Cache remembers what texts compile to, up to a bound. The zero value is ready to use.
type Cache[T any] struct {
	values   map[string]T
	keyBytes int
}

// Get returns what compile makes of text. Failures are not remembered.
func (t *Cache[T]) Get(text string, compile func(string) (T, error)) (T, error) {
	if value, ok := t.values[text]; ok {
		return value, nil
	}
	value, err := compile(text)
	if err != nil || len(text) > maxKeyBytes {
		return value, err
	}
	// Only texts made from data fill a table, and they seldom recur, so
	// starting afresh serves as well as tracking use.
	if t.values == nil || len(t.values) == maxEntries || t.keyBytes+len(text) > maxKeyBytes {
		*t = Cache[T]{values: map[string]T{}}
	}
	t.values[text] = value
	t.keyBytes += len(text)
	return value, nil
}
