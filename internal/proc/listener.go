package proc

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// Listener returns the first of the candidates that accepts connections to
// address, or 0.
func Listener(address netip.AddrPort, candidates []ID) ID {
	sockets := listeningSockets(address)
	if len(sockets) == 0 {
		return 0
	}
	for _, id := range candidates {
		for _, fd := range names(id.path("fd")) {
			if target, _ := os.Readlink(id.path("fd", fd)); slices.Contains(sockets, target) {
				return id
			}
		}
	}
	return 0
}

// listeningSockets reads the tables that the kernel's proc_net_tcp.rst describes.
func listeningSockets(address netip.AddrPort) []string {
	const local, state, inode, listening = 1, 3, 9, "0A"
	port := fmt.Sprintf(":%04X", address.Port())
	var sockets []string
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		raw, _ := os.ReadFile(table) // there may be no IPv6
		for line := range strings.Lines(string(raw)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || fields[state] != listening {
				continue
			}
			host, samePort := strings.CutSuffix(fields[local], port)
			if bound := parseAddress(host); samePort && (bound.IsUnspecified() || bound == address.Addr().Unmap()) {
				sockets = append(sockets, "socket:["+fields[inode]+"]")
			}
		}
	}
	return sockets
}

// parseAddress reads an address printed as little-endian words.
func parseAddress(text string) netip.Addr {
	raw, _ := hex.DecodeString(text) // a bad one matches nothing
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	address, _ := netip.AddrFromSlice(raw)
	return address.Unmap()
}
