package netguard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// These addresses are only judged, never dialled.
func TestAllowed(t *testing.T) {
	for want, addresses := range map[bool]string{
		false: `0.0.0.0 0.1.2.3 127.0.0.1 127.255.0.9 169.254.169.254 169.254.170.2 224.0.0.1 255.255.255.255
			:: ::1 ::1%lo ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0.0.0.0 ::ffff:0:7f00:1
			fe80::1 fe80::1%eth0 fec0::1 ff02::1 fd00:ec2::254 fd00:ec2::23 fd00:ec2::254%eth0
			64:ff9b::7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2002:a9fe:a9fe::1 2001::1`,
		true: `10.0.0.1 172.16.5.4 192.168.1.1 100.64.0.1 203.0.113.7 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0
			::ffff:10.0.0.1 2001:db8::1 fd00:ec3::1 fd12:3456::1 64:ff9b::cb00:7107 2002:cb00:7107::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := allowed(netip.MustParseAddr(address)); got != want {
				t.Errorf("allowed(%s) = %t", address, got)
			}
		}
	}
	if allowed(netip.Addr{}) {
		t.Error("the zero address is allowed")
	}
}

func TestTransportRefusesLoopback(t *testing.T) {
	inner := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request got through") }))
	defer inner.Close()
	outer := httptest.NewServer(http.RedirectHandler(inner.URL, http.StatusFound))
	defer outer.Close()

	// The outer server stands for a public host, so it alone is spared the guard.
	transport := Transport()
	defer transport.CloseIdleConnections()
	guarded := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == outer.Listener.Addr().String() {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		return guarded(ctx, network, address)
	}
	for name, url := range map[string]string{
		"by address":  inner.URL,
		"by name":     strings.Replace(inner.URL, "127.0.0.1", "localhost", 1),
		"by redirect": outer.URL,
	} {
		response, err := (&http.Client{Transport: transport}).Get(url)
		if err == nil {
			response.Body.Close()
		}
		if !errors.Is(err, ErrForbidden) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
