package engine

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"assay/backend/adapter"
	"assay/backend/engine/internal/wire"
	"assay/backend/record"
	"assay/internal/proc"
)

// tunnels listen here for a server that is elsewhere.
var tunnels = []string{"ssh", "sshd", "sshd-session", "autossh", "kubectl", "cloudflared", "tsh"}

// IsRemote reports whether the engine runs on another host: by its address,
// behind an SSH tunnel, or launched through ssh.
func IsRemote(spec record.EngineSpec) bool {
	if spec.URL == "" {
		return slices.ContainsFunc(spec.Command, func(word string) bool { return slices.Contains(tunnels, filepath.Base(word)) })
	}
	parsed, err := adapter.ParseEndpoint(spec.URL)
	if err != nil {
		return true
	}
	address, local := localAddress(parsed.Root)
	return !local || slices.Contains(tunnels, proc.Listener(address, proc.All()).Name())
}

// localAddress resolves a URL's host, and reports whether it is this machine.
func localAddress(u *url.URL) (netip.AddrPort, bool) {
	host, port, _ := net.SplitHostPort(wire.Address(u)) // Address joined them
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // what has no address is not here
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare) // IPv4 first, where engines listen
	for _, address := range addresses {
		if address.IsUnspecified() {
			address = netip.MustParseAddr(adapter.Loopback)
		}
		if address.IsLoopback() || isOwn(address) {
			full, err := netip.ParseAddrPort(net.JoinHostPort(address.String(), port))
			return full, err == nil
		}
	}
	return netip.AddrPort{}, false
}

func isOwn(address netip.Addr) bool {
	own, _ := net.InterfaceAddrs() // without the list, only loopback is ours
	return slices.ContainsFunc(own, func(candidate net.Addr) bool {
		prefix, err := netip.ParsePrefix(candidate.String())
		return err == nil && prefix.Addr() == address
	})
}
