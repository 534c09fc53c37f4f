//go:build cgo

package wire

import (
	"net"
	"os"
	"testing"
	"time"
)

func TestALateReaderStillGetsTheTimeOfArrival(t *testing.T) {
	eachConn(t, func(t *testing.T, conn Conn, peer net.Conn, clock Clock) {
		if _, ok := conn.(*threadConn); !ok {
			return
		}
		// A read may fall back on its own time, as while the kernel begins to stamp.
		for range 20 {
			_, _ = peer.Write([]byte{1})
			time.Sleep(20 * time.Millisecond)
			reading := clock()
			if _, err := conn.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if conn.Arrived() < reading-10*time.Millisecond {
				return
			}
		}
		if release, _ := os.ReadFile("/proc/sys/kernel/osrelease"); string(release) == "4.4.0\n" {
			t.Skip("gVisor does not stamp TCP")
		}
		t.Error("every read was stamped when it was made")
	})
}
