//go:build cgo

package wire

// #include "gather_linux.h"
import "C"

import (
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// hold is how long arrivals wait to be parsed. A live view redraws no faster.
	hold = 200 * time.Millisecond
	// maxThreads bounds the threads that wait on sockets. Further streams use the poller.
	maxThreads = 256
)

var threads atomic.Int32

// threadConn reads in C, on a thread that sleeps in recv. A token then costs one
// wake-up; through Go's poller it wakes the scheduler and its monitor as well,
// which is most of a client's cost. The times are the kernel's, so neither a
// busy CPU nor a collection of garbage delays them.
type threadConn struct {
	net.Conn // closed; it still knows its addresses

	mu sync.Mutex // keeps Interrupt from a descriptor that Close gave back
	fd int

	clock    Clock
	offset   time.Duration // from CLOCK_MONOTONIC to clock
	hold     time.Duration
	deadline time.Duration
	arrived  time.Duration

	batch    *C.struct_batch
	next     int // of the batch's reads
	consumed int // of its bytes
}

var batches = sync.Pool{New: func() any { return new(C.struct_batch) }}

func stamp(conn net.Conn, clock Clock) Conn {
	if threads.Add(1) <= maxThreads {
		if fd, err := detach(conn); err == nil {
			batch, _ := batches.Get().(*C.struct_batch)
			C.begin(batch)
			return &threadConn{Conn: conn, fd: fd, clock: clock, offset: offset(clock), batch: batch}
		}
	}
	threads.Add(-1)
	return &polledConn{Conn: conn, clock: clock}
}

// detach takes a socket away from the poller, and makes it block.
func detach(conn net.Conn) (fd int, err error) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var dupErr error
	err = raw.Control(func(own uintptr) { fd, dupErr = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(err, dupErr); err != nil {
		return 0, err
	}
	timeout := unix.NsecToTimeval(int64(hold))
	if err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err != nil {
		_ = unix.Close(fd)
		return 0, err
	}
	keepStamping()
	askForStamps(fd)
	_ = conn.Close()
	return fd, nil
}

// askForStamps may fail: then a read is stamped as it returns.
func askForStamps(fd int) { _ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) }

// keepStamping holds an unbound socket open for good. The kernel stamps packets
// only while some socket wants it, and takes a moment to begin.
var keepStamping = sync.OnceFunc(func() {
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		askForStamps(fd)
	}
})

// offset takes the tightest of three readings, since one may be preempted.
func offset(clock Clock) (best time.Duration) {
	tightest := time.Duration(math.MaxInt64)
	for range 3 {
		before, monotonic, after := clock(), time.Duration(C.monotonic_ns()), clock()
		if after-before < tightest {
			tightest, best = after-before, after-monotonic
		}
	}
	return best
}

func (c *threadConn) Read(p []byte) (int, error) {
	if c.next == int(c.batch.reads) {
		if err := c.gather(); err != nil {
			return 0, err
		}
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&c.batch.bytes)), c.batch.end[c.next])
	n := copy(p, bytes[c.consumed:])
	c.consumed += n
	c.arrived = time.Duration(c.batch.at[c.next]) + c.offset
	if c.consumed == len(bytes) {
		c.next++
	}
	return n, nil
}

func (c *threadConn) gather() error {
	if c.batch.closed == 0 && c.batch.error == 0 {
		var deadline time.Duration
		if c.deadline != 0 {
			deadline = c.deadline - c.offset
		}
		C.gather(C.int(c.fd), c.batch, C.int64_t(c.hold), C.int64_t(deadline))
		c.next, c.consumed = 0, 0
		if c.batch.reads > 0 {
			return nil
		}
	}
	switch errno := syscall.Errno(c.batch.error); {
	case errno == 0:
		return io.EOF
	case errno == unix.ETIMEDOUT && c.deadline != 0:
		return os.ErrDeadlineExceeded
	default:
		return errno
	}
}

func (c *threadConn) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.SendmsgN(c.fd, p[written:], nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}

func (c *threadConn) Arrived() time.Duration           { return c.arrived }
func (c *threadConn) WaitUntil(deadline time.Duration) { c.deadline = deadline }
func (c *threadConn) Batch()                           { c.hold = hold }

func (c *threadConn) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd >= 0 {
		_ = unix.Shutdown(c.fd, unix.SHUT_RDWR) // fails only if the peer has left
	}
}

func (c *threadConn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return net.ErrClosed
	}
	err := unix.Close(c.fd)
	batches.Put(c.batch)
	c.fd, c.batch = -1, nil
	threads.Add(-1)
	return err
}
