package frontend

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
)

type peerKey struct{}

// withPeer notes, once for a connection, which user is at its other end.
func withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, sync.OnceValue(func() string { return peerUser(conn) }))
}

// peerOf is the id of the user who sent the request, or "" where the system does not say.
func peerOf(r *http.Request) string {
	if peer, ok := r.Context().Value(peerKey{}).(func() string); ok {
		return peer()
	}
	return ""
}

// peerUser finds the client's socket in Linux's tables:
// https://docs.kernel.org/networking/proc_net_tcp.html
func peerUser(conn net.Conn) string {
	client, clientErr := netip.ParseAddrPort(conn.RemoteAddr().String())
	server, serverErr := netip.ParseAddrPort(conn.LocalAddr().String())
	if clientErr != nil || serverErr != nil {
		return ""
	}
	// A table that changes while it is read can skip a line.
	const attempts = 3
	for range attempts {
		if user := socketOwner("/proc/net/tcp", client, server); user != "" {
			return user
		}
		if user := socketOwner("/proc/net/tcp6", asIPv6(client), asIPv6(server)); user != "" {
			return user
		}
	}
	return ""
}

func socketOwner(table string, from, to netip.AddrPort) string {
	file, err := os.Open(table)
	if err != nil {
		return ""
	}
	defer file.Close()
	// The tables show a closed socket as root's, so only an established one counts.
	const established, userColumn = "01", 7
	want := fmt.Sprintf(": %s %s %s ", tableAddress(from), tableAddress(to), established)
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if line := lines.Text(); strings.Contains(line, want) {
			if columns := strings.Fields(line); len(columns) > userColumn {
				return columns[userColumn]
			}
		}
	}
	return ""
}

func asIPv6(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom16(address.Addr().As16()), address.Port())
}

// tableAddress writes an address as the kernel does: 32-bit words in its own byte order.
func tableAddress(address netip.AddrPort) string {
	var words strings.Builder
	for raw := address.Addr().AsSlice(); len(raw) > 0; raw = raw[4:] {
		fmt.Fprintf(&words, "%08X", binary.NativeEndian.Uint32(raw))
	}
	return fmt.Sprintf("%s:%04X", words.String(), address.Port())
}
