package discovery

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Host is the exporter's own place in the network.
type Host struct {
	Name string
	// Interfaces has each address with the length of its subnet.
	Interfaces []netip.Prefix
}

// ThisHost leaves out what cannot be read, as in a sandbox. Loopback works all the same.
func ThisHost() Host {
	name, _ := os.Hostname()
	host := Host{Name: strings.ToLower(name)}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			host.Interfaces = append(host.Interfaces, prefix)
		}
	}
	return host
}

// Has reports whether an address is one of the host's own.
func (h Host) Has(ip netip.Addr) bool {
	return slices.ContainsFunc(h.Interfaces, func(p netip.Prefix) bool { return p.Addr() == ip })
}

// IsOnSubnetOf reports whether an address is reached without a router.
func (h Host) IsOnSubnetOf(ip netip.Addr) bool {
	return slices.ContainsFunc(h.Interfaces, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// Reach returns the host:port at which to ask a socket that is bound on this host, and the others that lead to it.
// With no IP address, it is taken to be bound to all of IPv4.
func (h Host) Reach(bound netip.AddrPort) (address string, aliases []string) {
	ip, port := bound.Addr(), bound.Port()
	if ip.IsValid() && !ip.IsUnspecified() {
		if ip == loopback {
			aliases = append(aliases, JoinPort("0.0.0.0", port))
		}
		if ip == loopback || ip == netip.IPv6Loopback() {
			aliases = append(aliases, JoinPort("localhost", port))
		}
		return bound.String(), aliases
	}
	for _, name := range []string{"localhost", "127.0.0.1", "0.0.0.0", h.Name} {
		aliases = append(aliases, JoinPort(name, port))
	}
	for _, own := range h.Interfaces {
		if own.Addr().Is4() || ip.Is6() {
			aliases = append(aliases, JoinPort(own.Addr().String(), port))
		}
	}
	// A socket on [::] may take IPv6 alone, and 127.0.0.1 would then lead to another server.
	if ip.Is6() && h.Has(netip.IPv6Loopback()) {
		return JoinPort("::1", port), aliases
	}
	return JoinPort("127.0.0.1", port), aliases
}

// JoinPort returns host:port.
func JoinPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
