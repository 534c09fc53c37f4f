package proc

import (
	"context"
	"net"
	"net/http"
	"os"
	"runtime"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/sys/unix"
)

func TestTheSenderIsTheOwnerOfAnOpenSocket(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		if err != nil {
			t.Logf("this machine has no %s", address)
			continue
		}
		defer listener.Close()
		// Root can tell its own id from an answer that was never filled in only by taking another.
		want := lo.Ternary(os.Geteuid() == 0, 4242, os.Geteuid())
		runtime.LockOSThread()
		before := lo.Must(unix.SetfsuidRetUid(want))
		client := lo.Must(new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()))
		lo.Must0(unix.Setfsuid(before))
		runtime.UnlockOSThread()
		conn := lo.Must(listener.Accept())
		defer conn.Close()

		request := (&http.Request{RemoteAddr: conn.RemoteAddr().String()}).
			WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, conn.LocalAddr()))
		if user, known := Sender(request); user != want || !known {
			t.Errorf("on %s the peer is %d (%t), want %d", address, user, known, want)
		}
		lo.Must0(client.Close())
		if user, _ := Sender(request); user != -1 {
			t.Errorf("on %s a closed socket belongs to %d", address, user)
		}
	}
}
