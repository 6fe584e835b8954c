package docker

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// place is where the exporter runs, as the daemon sees it: on its host, in one of its containers, or on another machine.
type place struct {
	discovery.Host
	inContainer bool
	// daemonHost is the name or address of the daemon's host, unless the exporter is in that host's own network.
	daemonHost string
	isRemote   bool
}

func locate(host discovery.Host, daemonURL string, containers []container.Summary) place {
	p := place{Host: host}
	if daemon, err := url.Parse(daemonURL); err == nil && daemon.Scheme == "tcp" {
		if ip, _ := netip.ParseAddr(daemon.Hostname()); !ip.IsLoopback() && daemon.Hostname() != "localhost" {
			p.daemonHost, p.isRemote = daemon.Hostname(), true
		}
	}
	for _, c := range containers {
		// Every daemon hands out the same addresses, so for one that may be elsewhere our host name must agree too.
		if c.NetworkSettings == nil || p.isRemote && !strings.HasPrefix(c.ID, host.Name) {
			continue
		}
		for _, endpoint := range inOrder(c.NetworkSettings.Networks) {
			if !host.Has(endpoint.IPAddress) || endpoint.IPAddress.IsLoopback() {
				continue
			}
			if !p.inContainer {
				p = place{Host: host, inContainer: true}
			}
			if p.daemonHost == "" && endpoint.Gateway.IsValid() {
				p.daemonHost = endpoint.Gateway.String()
			}
		}
	}
	return p
}

func inOrder(networks map[string]*network.EndpointSettings) (endpoints []*network.EndpointSettings) {
	for _, name := range slices.Sorted(maps.Keys(networks)) {
		if networks[name] != nil {
			endpoints = append(endpoints, networks[name])
		}
	}
	return endpoints
}

// routes are the host:port that lead to an engine.
type routes struct {
	// candidates may be dialled, and the likeliest is first.
	candidates []string
	// aliases are what another source may call it, candidates included.
	aliases []string
}

func (r *routes) add(address string, aliases ...string) {
	r.candidates, r.aliases = append(r.candidates, address), append(append(r.aliases, address), aliases...)
}

// routesTo takes the container that owns the engine's network, which is mostly its own.
func (p place) routesTo(owner container.InspectResponse, bound netip.AddrPort) routes {
	var r routes
	if owner.HostConfig.NetworkMode.IsHost() {
		p.addHostPort(&r, bound.Addr(), bound.Port())
		return r
	}
	// From the host, a published port always works, whereas a container's address does not under Docker Desktop or rootless.
	if p.inContainer {
		p.addOwnAddresses(&r, owner, bound.Port())
	}
	for _, binding := range bindingsOf(owner, bound.Port()) {
		if published := launch.ParsePort(binding.HostPort); published != 0 {
			p.addHostPort(&r, binding.HostIP, published)
		}
	}
	if !p.inContainer && !p.isRemote {
		p.addOwnAddresses(&r, owner, bound.Port())
	}
	return r
}

func bindingsOf(owner container.InspectResponse, number uint16) []network.PortBinding {
	port, _ := network.PortFrom(number, network.TCP)
	if !isRunning(owner.State) {
		return owner.HostConfig.PortBindings[port]
	}
	return owner.NetworkSettings.Ports[port]
}

// isSidecarOf reports whether the exporter has joined a container's network.
func (p place) isSidecarOf(owner container.InspectResponse) bool {
	return p.inContainer && slices.ContainsFunc(inOrder(owner.NetworkSettings.Networks), func(e *network.EndpointSettings) bool { return p.Has(e.IPAddress) })
}

// addHostPort adds the way to a socket on the daemon's host, if there is one from here.
func (p place) addHostPort(r *routes, ip netip.Addr, port uint16) {
	switch {
	case !p.inContainer && !p.isRemote:
		address, aliases := p.Reach(netip.AddrPortFrom(ip, port))
		r.add(address, aliases...)
	case ip.IsLoopback():
	case ip.IsValid() && !ip.IsUnspecified():
		r.add(discovery.JoinPort(ip.String(), port))
	case p.isRemote:
		r.add(discovery.JoinPort(p.daemonHost, port))
	case p.daemonHost != "":
		r.add(discovery.JoinPort(p.daemonHost, port), discovery.JoinPort("host.docker.internal", port))
	}
}

func (p place) addOwnAddresses(r *routes, c container.InspectResponse, port uint16) {
	for _, endpoint := range inOrder(c.NetworkSettings.Networks) {
		for _, ip := range []netip.Addr{endpoint.IPAddress, endpoint.GlobalIPv6Address} {
			if !p.IsOnSubnetOf(ip) {
				continue
			}
			r.add(discovery.JoinPort(ip.String(), port))
			if !p.inContainer {
				continue
			}
			// The daemon's DNS knows these names on a network that we share.
			for _, name := range slices.Concat([]string{strings.TrimPrefix(c.Name, "/")}, endpoint.Aliases, endpoint.DNSNames) {
				r.aliases = append(r.aliases, discovery.JoinPort(strings.ToLower(name), port))
			}
			if p.Has(ip) { // The exporter is the engine's sidecar.
				r.add(discovery.JoinPort("127.0.0.1", port), discovery.JoinPort("localhost", port))
			}
		}
	}
}

// accepts reports whether a server is behind an address. It sends nothing.
func accepts(ctx context.Context, address string) bool {
	const connectLimit, silence = 500 * time.Millisecond, 100 * time.Millisecond
	conn, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	// Docker's proxy accepts on every published port, and hangs up if the container does not. An HTTP server waits for a request.
	_ = conn.SetReadDeadline(time.Now().Add(silence)) // It fails only on a closed connection.
	_, err = conn.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}
