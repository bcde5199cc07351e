// Package netguard keeps workflows' requests away from the host that makes
// them, where the Lambda runtime's API and the credentials of its role are served.
package netguard

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

// ErrForbidden means that workflows may not connect to an address.
var ErrForbidden = errors.New("workflows cannot connect to loopback, link-local or reserved addresses here")

var forbidden = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),       // this host
	netip.MustParsePrefix("127.0.0.0/8"),     // loopback
	netip.MustParsePrefix("169.254.0.0/16"),  // link-local: metadata and credentials
	netip.MustParsePrefix("224.0.0.0/3"),     // multicast, reserved and broadcast
	netip.MustParsePrefix("::/96"),           // unspecified, loopback and IPv4-compatible
	netip.MustParsePrefix("::ffff:0:0:0/96"), // IPv4-translated
	netip.MustParsePrefix("64:ff9b:1::/48"),  // local NAT64, whose IPv4 address may lie anywhere
	netip.MustParsePrefix("2001::/32"),       // Teredo
	netip.MustParsePrefix("fd00:ec2::/32"),   // AWS's metadata and credentials
	netip.MustParsePrefix("fe80::/9"),        // link-local and site-local
	netip.MustParsePrefix("ff00::/8"),        // multicast
}

var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

// allowed reports whether workflows may connect to addr. A VPC's private ranges are allowed.
func allowed(addr netip.Addr) bool {
	addr = destination(addr)
	for _, prefix := range forbidden {
		if prefix.Contains(addr) {
			return false
		}
	}
	return addr.IsValid()
}

// destination returns the IPv4 address that an IPv6 one stands for, else addr with no zone.
func destination(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	switch bytes := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	default:
		return addr
	}
}

// Dialer returns a dialer that judges each address just before it connects, so
// that neither a redirect nor a DNS answer gets around it. Its errors wrap ErrForbidden.
func Dialer() *net.Dialer {
	return &net.Dialer{Timeout: 30 * time.Second, Control: control}
}

func control(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || !allowed(target.Addr()) {
		return fmt.Errorf("%w: use a public address, or a private one in the VPC", ErrForbidden)
	}
	return nil
}

// Transport returns a transport that connects with Dialer. It uses no proxy,
// which would connect on its behalf, unchecked.
func Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = nil
	transport.DialContext = Dialer().DialContext
	return transport
}
