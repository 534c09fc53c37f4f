// Package wire sends one HTTP request on a connection of its own, and says when
// each part of the answer arrived.
//
// It goes around http.Transport, which may retry, hands a request from one
// goroutine to another, and cannot tell when bytes came.
package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	dialTimeout  = 30 * time.Second
	maxHeadBytes = 1 << 20
)

// Clock reads a monotonic clock.
type Clock func() time.Duration

// Conn is a connection that notes when bytes arrive, before anything parses them.
type Conn interface {
	net.Conn
	// Arrived is when the bytes of the last Read came. One Read never mixes arrivals.
	Arrived() time.Duration
	// WaitUntil makes a Read fail with os.ErrDeadlineExceeded if nothing has
	// come by then. At 0 it waits for ever.
	WaitUntil(deadline time.Duration)
	// Batch allows the connection to collect arrivals for a moment before Read
	// hands them over, each with its true time.
	Batch()
	// Interrupt ends a Read or Write from another goroutine.
	Interrupt()
}

// Dialer opens a connection to host:port.
type Dialer func(ctx context.Context, address string, clock Clock) (Conn, error)

// Dial is the Dialer for TCP. It uses no proxy, which would be measured too.
func Dial(ctx context.Context, address string, clock Clock) (Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return stamp(conn, clock), nil
}

// Address is the host:port that a URL names.
func Address(u *url.URL) string {
	usual := map[string]string{"http": "80", "https": "443"}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual[u.Scheme]))
}

// Exchange is one request and its answer.
type Exchange struct {
	Conn
	// Sent is when the first byte of the request left.
	Sent time.Duration

	request  *http.Request
	socket   io.ReadWriter // Conn, or TLS over it
	writeErr error
	release  func() bool
}

// Send connects and writes the request. The request's context ends the exchange.
func Send(request *http.Request, dial Dialer, clock Clock) (*Exchange, error) {
	request.Close = true
	var message bytes.Buffer
	if err := request.Write(&message); err != nil {
		return nil, err
	}
	ctx := request.Context()
	conn, err := dial(ctx, Address(request.URL), clock)
	if err != nil {
		return nil, err
	}
	x := &Exchange{Conn: conn, request: request, socket: conn, release: context.AfterFunc(ctx, conn.Interrupt)}
	if request.URL.Scheme == "https" {
		secure := tls.Client(conn, &tls.Config{ServerName: request.URL.Hostname(), MinVersion: tls.VersionTLS12})
		conn.WaitUntil(clock() + dialTimeout)
		if err := secure.Handshake(); err != nil {
			x.End()
			return nil, err
		}
		conn.WaitUntil(0)
		x.socket = secure
	}
	x.Sent = clock()
	// A server may refuse a large request before it has read it: Receive gets the reason.
	_, x.writeErr = x.socket.Write(message.Bytes())
	return x, nil
}

// Receive waits for the head of the answer. End releases its body.
func (x *Exchange) Receive() (*http.Response, error) {
	limited := &io.LimitedReader{R: x.socket, N: maxHeadBytes}
	reader := bufio.NewReaderSize(limited, 16<<10)
	for {
		response, err := http.ReadResponse(reader, x.request)
		if err != nil {
			return nil, cmp.Or(x.writeErr, err)
		}
		if response.StatusCode < http.StatusOK {
			continue
		}
		limited.N = math.MaxInt64
		// Only where the connection can see the end of the answer by itself.
		if response.ContentLength < 0 && x.request.URL.Scheme == "http" {
			x.Batch()
		}
		return response, nil
	}
}

// End closes the connection, which tells an engine to stop generating.
func (x *Exchange) End() {
	x.release()
	_ = x.Close()
}

// polledConn is the portable Conn. It waits in Go's network poller.
type polledConn struct {
	net.Conn
	clock   Clock
	arrived time.Duration
}

func (c *polledConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.arrived = c.clock()
	}
	return n, err
}

func (c *polledConn) WaitUntil(deadline time.Duration) {
	var at time.Time
	if deadline != 0 {
		at = time.Now().Add(deadline - c.clock())
	}
	_ = c.SetReadDeadline(at) // on a closed connection, Read fails anyway
}

func (c *polledConn) Arrived() time.Duration { return c.arrived }
func (c *polledConn) Batch()                 {}
func (c *polledConn) Interrupt()             { _ = c.Close() }
