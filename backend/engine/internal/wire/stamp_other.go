//go:build !linux || !cgo

package wire

import "net"

func stamp(conn net.Conn, clock Clock) Conn { return &polledConn{Conn: conn, clock: clock} }
