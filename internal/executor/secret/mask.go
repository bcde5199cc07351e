package secret

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/stile-workflows/stile/engine/mask"
	"github.com/stile-workflows/stile/engine/model"
)

// Masker is a Source that remembers the values it handed out, so that it can
// hide them in text. It is safe for concurrent use.
type Masker struct {
	source Source

	mu     sync.RWMutex
	hidden mask.Set
}

// NewMasker returns a Masker that reads source, and hides some values from the start. A nil source holds no secrets.
func NewMasker(source Source, hidden ...string) *Masker {
	if source == nil {
		source = Static{}
	}
	return &Masker{source: source, hidden: *mask.Of(hidden...)}
}

// Get implements Source.
func (m *Masker) Get(ctx context.Context, name, key string) (string, error) {
	value, err := m.source.Get(ctx, name, key)
	m.Hide(value)
	return value, err
}

// All implements Source.
func (m *Masker) All(ctx context.Context, name string) (map[string]string, error) {
	values, err := m.source.All(ctx, name)
	for _, value := range values {
		m.Hide(value)
	}
	return values, err
}

// Hide adds a value to those that are masked.
func (m *Masker) Hide(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hidden.Add(value)
}

// Mask returns a message with every remembered value replaced, also where the message has cut it short.
func (m *Masker) Mask(message string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.hidden.HidePieces(message)
}

// Mark lists in a step's outputs the secrets that they hold. It leaves the values
// as they were written: the next step needs them so, and the run masks them when it shows them.
func (m *Masker) Mark(result *model.Result) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var held []string
	outputs := &result.Outputs
	if outputs.Result != nil {
		held = m.hidden.In(*outputs.Result)
	}
	for _, parameter := range outputs.Parameters {
		held = append(held, m.hidden.In(parameter.Value)...)
	}
	if result.Response != nil {
		for _, values := range result.Response.Headers {
			held = append(held, m.hidden.In(strings.Join(values, "\n"))...)
		}
	}
	slices.Sort(held)
	outputs.Secrets = slices.Compact(held)
}

// Empty reports whether there is nothing to mask.
func (m *Masker) Empty() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.hidden.Empty()
}

// Search is a writer that finds a Masker's values in what it is given.
type Search struct {
	mask.Search
	masker *Masker
}

// Search starts one.
func (m *Masker) Search() *Search { return &Search{masker: m} }

func (s *Search) Write(p []byte) (int, error) {
	s.masker.mu.RLock()
	defer s.masker.mu.RUnlock()
	s.Next(&s.masker.hidden, p)
	return len(p), nil
}

// MaskError returns err with its text masked. errors.Is sees through it.
func (m *Masker) MaskError(err error) error {
	if err == nil {
		return nil
	}
	return &maskedError{text: m.Mask(err.Error()), cause: err}
}

type maskedError struct {
	text  string
	cause error
}

func (e *maskedError) Error() string { return e.text }
func (e *maskedError) Unwrap() error { return e.cause }
