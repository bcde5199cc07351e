package image

import (
	"errors"
	"net"
	"net/http"
	"strings"
)

var errInTheClear = errors.New("its credentials would cross the network in the clear; serve the registry over HTTPS")

// discreet sends no credentials over plain HTTP, but to this machine. The library falls
// back to that at any private address, as soon as HTTPS there fails or is slow.
type discreet struct{ http.RoundTripper }

func (d discreet) RoundTrip(request *http.Request) (*http.Response, error) {
	// The only body that a pull sends is the form that asks for a token.
	secret := request.Header.Get("Authorization") != "" || request.Method == http.MethodPost
	if !secret || request.URL.Scheme == "https" || IsLoopback(request.URL.Host) {
		return d.RoundTripper.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errInTheClear
}

// IsLoopback reports whether a registry's address, with or without a port, is this machine's.
func IsLoopback(registry string) bool {
	host, _, err := net.SplitHostPort(registry)
	if err != nil {
		host = strings.Trim(registry, "[]")
	}
	return strings.HasSuffix("."+host, ".localhost") || net.ParseIP(host).IsLoopback()
}
