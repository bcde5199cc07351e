package artifact

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

func (t *transfer) getHTTP(ctx context.Context, l *model.HTTPLocation, archive model.Archive, dest string) error {
	response, err := t.send(ctx, http.MethodGet, l, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone {
		return ErrNotFound
	}
	if err := checkStatus(response); err != nil {
		return err
	}
	return receive(ctx, response.Body, archive, dest)
}

func (t *transfer) putHTTP(ctx context.Context, l *model.HTTPLocation, body *io.SectionReader) error {
	response, err := t.send(ctx, http.MethodPut, l, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Request.Method != http.MethodPut {
		return errors.New("the server redirected the upload to a GET, which stores nothing: use the final URL")
	}
	return checkStatus(response)
}

func checkStatus(response *http.Response) error {
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func (t *transfer) send(ctx context.Context, method string, l *model.HTTPLocation, body *io.SectionReader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, l.URL, nil)
	if err != nil {
		return nil, secret.WithoutURL(err)
	}
	if body != nil && body.Size() > 0 {
		fresh := func() io.ReadCloser { return io.NopCloser(io.NewSectionReader(body, 0, body.Size())) }
		request.Body, request.ContentLength = fresh(), body.Size()
		request.GetBody = func() (io.ReadCloser, error) { return fresh(), nil }
	}
	if err := t.useCertificate(ctx, l); err != nil {
		return nil, err
	}
	if err := t.authorize(request, l); err != nil {
		return nil, err
	}
	client := http.Client{Transport: t.network, CheckRedirect: secret.CheckRedirect(l.Headers)}
	response, err := client.Do(request)
	return response, secret.WithoutURL(err)
}

// useCertificate has the transfer present the location's client certificate, if it has one.
func (t *transfer) useCertificate(ctx context.Context, l *model.HTTPLocation) error {
	pem, err := t.read(ctx, l.ClientCert, l.ClientKey)
	if err != nil || pem[0]+pem[1] == "" {
		return err
	}
	certificate, err := tls.X509KeyPair([]byte(pem[0]), []byte(pem[1]))
	if err != nil {
		return fmt.Errorf("the client certificate and its key must be a pair, in PEM: %w", err)
	}
	t.network = t.network.Clone() // a transport that has been used must not change
	t.network.DisableKeepAlives = true
	t.network.TLSClientConfig = cmp.Or(t.network.TLSClientConfig, new(tls.Config))
	t.network.TLSClientConfig.Certificates = []tls.Certificate{certificate}
	return nil
}

func (t *transfer) authorize(request *http.Request, l *model.HTTPLocation) error {
	if err := secret.SetHeaders(request, t.secrets, l.Headers); err != nil {
		return err
	}
	login, err := t.read(request.Context(), l.Username, l.Password)
	if err != nil {
		return err
	}
	if login[0]+login[1] != "" {
		request.SetBasicAuth(login[0], login[1])
	}
	if l.OAuth2 == nil {
		return nil
	}
	token, err := t.token(request.Context(), l.OAuth2)
	if err != nil {
		return fmt.Errorf("get an OAuth2 token: %w", err)
	}
	t.secrets.Hide(token.AccessToken)
	token.SetAuthHeader(request)
	return nil
}

func (t *transfer) token(ctx context.Context, o *model.OAuth2) (*oauth2.Token, error) {
	values, err := t.read(ctx, o.ClientID, o.ClientSecret, o.TokenURL)
	if err != nil {
		return nil, err
	}
	grant := clientcredentials.Config{
		ClientID: values[0], ClientSecret: values[1], TokenURL: values[2],
		Scopes: o.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range o.Params {
		grant.EndpointParams.Set(name, value)
	}
	// A redirect could carry the client's secret, in the form, to another host.
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: t.network, CheckRedirect: followNone}))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text quotes the answer, which may repeat the credentials.
		return nil, fmt.Errorf("the server answered %d %q", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	return token, secret.WithoutURL(err)
}
