package stack

import (
	"net/http"
	"net/netip"
	"syscall"

	"github.com/stile-workflows/stile/internal/executor/netguard"
)

// openLoopback is a range of loopback addresses that workflows may reach all the same. Only the linker
// sets it, for functions that run on an emulator, so no setting of a deployed stack can open the guard.
var openLoopback string

// Transport returns the guarded transport of workflows' requests.
func Transport() *http.Transport { return transportOpening(openLoopback) }

func transportOpening(loopback string) *http.Transport {
	transport := netguard.Transport()
	opened, err := netip.ParsePrefix(loopback)
	if err != nil {
		return transport
	}
	dialer := netguard.Dialer()
	guard := dialer.Control
	dialer.Control = func(network, address string, conn syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err == nil && target.Addr().IsLoopback() && opened.Contains(target.Addr()) {
			return nil
		}
		return guard(network, address, conn)
	}
	transport.DialContext = dialer.DialContext
	return transport
}
