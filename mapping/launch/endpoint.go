package launch

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// maxServers is far more than a host has GPUs.
const maxServers = 64

// Endpoint is where one server has its metrics page.
type Endpoint struct {
	// Ports are those of which the server has one, the likeliest first. There are none for a Socket, or if the launch names no fixed port.
	Ports []uint16
	// PortGiven is false for the runtime's default.
	PortGiven bool
	// PortMayDiffer says that what could not be read may name another port.
	PortMayDiffer bool
	// Doubt, if not empty, is a clause that says why the port is not known, or may be another.
	Doubt string
	// Host is the zero Addr unless the server was given an IP address to listen on.
	Host netip.Addr
	// MayBeLoopback says that it was given none, and then listens on loopback alone.
	MayBeLoopback bool
	// Socket is the path of a Unix socket, as the engine sees it. It may be relative.
	Socket string
	TLS    bool
	// Path is empty unless the launch moves the page.
	Path string
}

// Scheme is http or https.
func (e Endpoint) Scheme() string {
	if e.TLS {
		return "https"
	}
	return "http"
}

// Port is the likeliest one, or 0.
func (e Endpoint) Port() uint16 { return cmp.Or(e.Ports...) }

// endpoints returns the servers of a launch, or the reason why none can be asked.
func (r *Runtime) endpoints(in input) (endpoints []Endpoint, skip string) {
	rules := &r.Discover
	first := Endpoint{TLS: anyHolds(rules.TLS, in)}
	if first.Path = r.pathIn(in); first.Path != keepText(first.Path) {
		return nil, "the path of its metrics page cannot be read from its flags or environment"
	}
	addresses, _ := in.read(rules.Host.Setting)
	address, _, _ := strings.Cut(addresses, ",") // llama.cpp takes a list.
	socket, onSocket := in.read(rules.Socket)
	if strings.HasSuffix(address, ".sock") {
		socket, onSocket = address, true
	}
	if onSocket {
		if first.Socket = keepText(socket); first.Socket == "" || first.TLS {
			return nil, "it listens on a Unix socket whose path is not known, or that has TLS"
		}
		return []Endpoint{first}, ""
	}
	host, port := splitAddress(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	first.Host, _ = netip.ParseAddr(host)
	first.MayBeLoopback = addresses == "" && rules.Host.LoopbackByDefault
	first.Host = first.Host.WithZone("").Unmap()
	rules.readPort(in, port, &first)

	count := 1
	if rules.Servers.When.holds(in) {
		text, _ := in.read(rules.Servers.Count)
		if count, _ = strconv.Atoi(text); count < 1 || count > maxServers || first.Port() == 0 {
			return nil, fmt.Sprintf("it starts several servers, but their ports are not known, or there are more than %d of them", maxServers)
		}
		first.Ports, first.PortMayDiffer = first.Ports[:1], false
	}
	for rank := range count {
		endpoint := first
		endpoint.Ports = shifted(first.Ports, rank)
		endpoints = append(endpoints, endpoint)
	}
	return endpoints, ""
}

func (r *Runtime) pathIn(in input) string {
	if path, given := in.read(r.Discover.Path); given {
		return "/" + strings.TrimPrefix(path, "/")
	}
	if prefix, _ := in.read(r.Discover.PathPrefix); strings.Trim(prefix, "/") != "" {
		return "/" + strings.Trim(prefix, "/") + r.MetricsPath
	}
	return ""
}

// readPort takes the port that came with the host, if any did.
func (r *Rules) readPort(in input, ofHost string, e *Endpoint) {
	defaults := r.Port.defaults(in)
	text, given := in.read(r.Port.Setting)
	switch text = cmp.Or(text, ofHost); {
	case !given && text == "":
		e.Ports, e.PortMayDiffer = defaults, !r.Port.MetricsOnly && (in.mayHide(r.Port.Setting) || in.mayHide(r.Host.Setting))
	case ParsePort(text) != 0:
		e.Ports, e.PortGiven = []uint16{ParsePort(text)}, true
		e.PortMayDiffer = slices.ContainsFunc(in.fallbacks, func(word string) bool { return word == text || strings.HasSuffix(word, "="+text) })
		// The engine may not have read the port in its file: that may be newer, and some versions pass over --config=FILE.
		if _, isFlag := in.fromArgs(r.Port.Setting); !isFlag && in.config != nil && !slices.Contains(defaults, e.Port()) {
			e.Ports = append(e.Ports, defaults...)
		}
	default:
		e.PortGiven, e.PortMayDiffer = true, strings.Contains(text, Unknown)
	}
	if r.MetricsPort.When.holds(in) {
		e.Ports, e.PortMayDiffer = shifted(e.Ports, r.MetricsPort.Offset), false
		if text, given := in.read(r.MetricsPort.Setting); given {
			e.Ports, e.PortGiven = shifted([]uint16{ParsePort(text)}, 0), true
		}
	}
	switch {
	case in.configError != nil && !e.PortGiven:
		e.Doubt = "its config file may name another port, and was not read: " + in.configError.Error()
	case e.Ports == nil:
		e.Doubt = strings.TrimSuffix("it was started without a fixed port; "+strings.Join(strings.Fields(r.Port.Advice), " "), "; ")
	}
}

// shifted leaves out what is then no port.
func shifted(ports []uint16, by int) (moved []uint16) {
	for _, port := range ports {
		if next := ParsePort(strconv.Itoa(int(port) + by)); next != 0 {
			moved = append(moved, next)
		}
	}
	return moved
}

// splitAddress takes a host, host:port or a URL. As in Ollama, a scheme has its own default port.
func splitAddress(address string) (host, port string) {
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		address, port = rest, map[string]string{"http": "80", "https": "443"}[scheme]
	}
	address, _, _ = strings.Cut(address, "/")
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), port
}

// ParsePort returns 0 for anything but a port's number.
func ParsePort(text string) uint16 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}
