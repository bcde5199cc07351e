package secret

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/stile-workflows/stile/engine/model"
)

const maxRedirects = 10

// ErrRedirectLoop is how CheckRedirect gives up.
var ErrRedirectLoop = fmt.Errorf("stopped after %d redirects", maxRedirects)

// SetHeaders adds headers to a request, reading from source those that are secrets.
func SetHeaders(request *http.Request, source Source, headers []model.Header) error {
	for _, header := range headers {
		value := header.Value
		if header.Secret != nil {
			var err error
			if value, err = ReadLine(request.Context(), source, header.Secret); err != nil {
				return fmt.Errorf("the header %s: %w", header.Name, err)
			}
			if value == "" {
				continue
			}
		}
		if !httpguts.ValidHeaderFieldName(header.Name) {
			return fmt.Errorf("%q is not a valid name for a header", header.Name)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %s cannot hold a line break or a control character", header.Name)
		}
		if strings.EqualFold(header.Name, "Host") {
			request.Host = value
		} else {
			request.Header.Add(header.Name, value)
		}
	}
	return nil
}

// CheckRedirect is a policy for an http.Client that sends credentials, and the
// secrets among headers, only to the scheme, host and port first asked.
func CheckRedirect(headers []model.Header) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return ErrRedirectLoop
		}
		if first := via[0].URL; next.URL.Scheme == first.Scheme && next.URL.Host == first.Host {
			return nil
		}
		for _, name := range []string{"Authorization", "Cookie", "Referer"} {
			next.Header.Del(name)
		}
		for _, header := range headers {
			if header.Secret != nil {
				next.Header.Del(header.Name)
			}
		}
		return nil
	}
}

// WithoutURL strips from an error of net/http the URL that it quotes.
func WithoutURL(err error) error {
	for {
		quoting, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = quoting.Err
	}
}
