package artifact

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

// stallTimeout ends a transfer that moves no byte. A step's timeout does not cover the saving of its outputs.
const stallTimeout = 5 * time.Minute

// impatient returns a copy of a transport whose connections fail once they have been silent for a time.
func impatient(base *http.Transport, silence time.Duration) *http.Transport {
	transport := base.Clone()
	dial := transport.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn, silence}, nil
	}
	return transport
}

// impatientConn moves both deadlines with each call, since the wait for an answer starts with the upload.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error)  { return c.move(c.Conn.Read, p) }
func (c impatientConn) Write(p []byte) (int, error) { return c.move(c.Conn.Write, p) }

func (c impatientConn) move(call func([]byte) (int, error), p []byte) (int, error) {
	deadline := time.Now().Add(c.silence)
	_ = c.SetDeadline(deadline)
	n, err := call(p)
	if errors.Is(err, os.ErrDeadlineExceeded) && time.Since(deadline) > time.Second { // stile was paused, not the server
		more, err := c.move(call, p[n:])
		return n + more, err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server has been silent for %v", c.silence)
	}
	return n, err
}
