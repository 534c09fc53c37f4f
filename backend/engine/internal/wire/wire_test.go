package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// Both kinds of connection must behave alike, where the build has both.
func eachConn(t *testing.T, test func(t *testing.T, conn Conn, peer net.Conn, clock Clock)) {
	for name, wrap := range map[string]func(net.Conn, Clock) Conn{
		"usual":  stamp,
		"polled": func(conn net.Conn, clock Clock) Conn { return &polledConn{Conn: conn, clock: clock} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			raw, dialErr := net.Dial("tcp", listener.Addr().String())
			peer, err := listener.Accept()
			if err = errors.Join(dialErr, err); err != nil {
				t.Fatal(err)
			}
			defer peer.Close()
			zero := time.Now()
			clock := func() time.Duration { return time.Since(zero) }
			conn := wrap(raw, clock)
			defer conn.Close()
			test(t, conn, peer, clock)
		})
	}
}

func TestNoByteIsLostOrStampedBeforeItWasSent(t *testing.T) {
	eachConn(t, func(t *testing.T, conn Conn, peer net.Conn, clock Clock) {
		const count = 200
		sent := make(chan time.Duration, count)
		go func() {
			defer peer.Close()
			for i := range count {
				sent <- clock()
				_, _ = peer.Write([]byte{byte(i)})
				time.Sleep(time.Millisecond)
			}
		}()
		conn.Batch()
		// The two clocks are matched by reading one after the other.
		const skew = time.Millisecond
		one := make([]byte, 1)
		for i := range count {
			if _, err := conn.Read(one); err != nil || one[0] != byte(i) {
				t.Fatalf("byte %d is %d, %v", i, one[0], err)
			}
			if at := <-sent; conn.Arrived() < at-skew || conn.Arrived() > clock()+skew {
				t.Fatalf("byte %d was sent at %v and read at %v, but stamped %v", i, at, clock(), conn.Arrived())
			}
		}
		if _, err := conn.Read(one); !errors.Is(err, io.EOF) {
			t.Errorf("after the last byte: %v", err)
		}
	})
}

func TestADeadlineEndsASilentRead(t *testing.T) {
	eachConn(t, func(t *testing.T, conn Conn, _ net.Conn, clock Clock) {
		conn.WaitUntil(clock() + 10*time.Millisecond)
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Read: %v", err)
		}
	})
}

func TestInterruptEndsAReadAndAWrite(t *testing.T) {
	eachConn(t, func(t *testing.T, conn Conn, _ net.Conn, _ Clock) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		context.AfterFunc(ctx, conn.Interrupt)
		if _, err := conn.Write(make([]byte, 64<<20)); err == nil {
			t.Error("a peer that reads nothing took 64 MiB")
		}
		if _, err := conn.Read(make([]byte, 1)); err == nil {
			t.Error("Read did not fail")
		}
	})
}
