package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/texts"
)

var errTooLarge = fmt.Errorf("the text is larger than the limit of %d MiB once its tags are filled; pass the data as an artifact",
	model.MaxValueBytes>>20)

// Render fills the tags of text, innermost first. A value is never searched
// for further tags.
func (c *Cache) Render(text string, env Env) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	return c.join(c.parts(text), env)
}

// Fill is Render for a caller that must tell values from the author's text.
// A foreign tag comes back as a Literal.
func (c *Cache) Fill(text string, env Env) ([]Piece, error) {
	return c.fillAll(nil, c.parts(text), env)
}

// RenderJSON fills the tags in the strings and keys of a JSON text. All else
// stays as it is written.
func (c *Cache) RenderJSON(text string, env Env) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	var out strings.Builder
	for {
		before, quoted, after := cutJSONString(text)
		filled, err := c.renderJSONString(quoted, env)
		if err != nil {
			return "", err
		}
		out.WriteString(before)
		out.WriteString(filled)
		if out.Len() > model.MaxValueBytes {
			return "", errTooLarge
		}
		text = after
		if text == "" {
			return out.String(), nil
		}
	}
}

// cutJSONString cuts text around its first string, if it has one.
func cutJSONString(text string) (before, quoted, after string) {
	start := strings.IndexByte(text, '"')
	if start < 0 {
		return text, "", ""
	}
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[:start], text[start : i+1], text[i+1:]
		}
	}
	return text[:start], text[start:], ""
}

func (c *Cache) renderJSONString(quoted string, env Env) (string, error) {
	if !strings.Contains(quoted, "{{") {
		return quoted, nil
	}
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return "", fmt.Errorf("%s is not a JSON string: %w", Excerpt(quoted), err)
	}
	filled, err := c.Render(text, env)
	if err != nil {
		return "", err
	}
	return texts.JSON(filled)
}

func (c *Cache) parts(text string) []part {
	parts, _ := c.texts.Get(text, func(text string) ([]part, error) { return parse(text, 0), nil })
	return parts
}

func (c *Cache) join(parts []part, env Env) (string, error) {
	pieces, err := c.fillAll(make([]Piece, 0, 8), parts, env)
	if err != nil {
		return "", err
	}
	texts := make([]string, 0, 8)
	for _, piece := range pieces {
		texts = append(texts, piece.Text)
	}
	return strings.Join(texts, ""), nil
}

func (c *Cache) fillAll(pieces []Piece, parts []part, env Env) ([]Piece, error) {
	size := 0
	for _, p := range parts {
		piece, err := c.fill(p, env)
		if err != nil {
			return nil, err
		}
		size += len(piece.Text)
		if size > model.MaxValueBytes {
			return nil, tagError(p, errTooLarge)
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}

func (c *Cache) fill(p part, env Env) (piece Piece, err error) {
	if p.Kind == Literal {
		return p.Piece, nil
	}
	body := p.body()
	if p.inner != nil {
		if body, err = c.join(p.inner, env); err != nil {
			return Piece{}, err
		}
	}
	piece.Kind = p.Kind
	if p.Kind == PlainTag && env.Unknown(body) {
		return Piece{PlainTag, model.Unknown(body, body)}, nil
	}
	if p.Kind == ExpressionTag {
		piece.Text, err = c.print(body, env)
	} else if piece.Text, err = env.lookup(strings.TrimSpace(body)); errors.Is(err, ErrForeign) {
		return Piece{Literal, "{{" + body + "}}"}, nil
	} else if errors.Is(err, ErrBlank) {
		return Piece{PlainTag, ""}, nil
	}
	if err != nil {
		return Piece{}, tagError(p, err)
	}
	return piece, nil
}

// print gives an expression's value as text: a string as it is, else its JSON.
func (c *Cache) print(source string, env Env) (string, error) {
	out, err := c.run(source, env)
	if err != nil {
		return "", err
	}
	switch value := out.value.(type) {
	case nil:
		return "", out.whyNil()
	case string:
		return value, nil
	}
	text, err := toJSON(out.value)
	if strings.HasPrefix(text, `"`) { // a time, for one
		err = json.Unmarshal([]byte(text), &text)
	}
	return text, err
}

func tagError(p part, err error) error {
	return fmt.Errorf("%s: %w", Excerpt(p.Text), err)
}

// Excerpt shortens text to one line that fits in a message.
func Excerpt(text string) string {
	return texts.Excerpt(text, 200)
}
