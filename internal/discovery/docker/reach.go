package docker

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const uncheckedPortAdvice = "The credentials were not sent, since the container is on the host's network and the exporter cannot see which process " +
	"listens on its port. Run the exporter on that host, as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, " +
	"or give the engine as a static target with its own http_client."

// reach is how a container's server is asked. The next refresh starts from it, for as long as the container runs.
type reach struct {
	// address is empty if none leads to the container from here.
	address string
	aliases []string
	// port is the one inside the container, or 0 for a Unix socket.
	port  uint16
	guard collector.Guard
	// listens says that the engine has been seen to listen at the address.
	listens bool
	// awaited says that it is worth another look soon.
	awaited bool
	// isVisible says that /proc has the container's processes.
	isVisible bool
	// portUnchecked says that it is on the host's network, and that we cannot see whether it holds its port.
	portUnchecked bool

	// These are for a Unix socket, or a container in the exporter's own network: the socket that it holds, or the ones on its port that it does not.
	socket  *proc.Socket
	foreign []proc.Listener
}

// findReach takes what the last refresh found for the same run of the container, if anything.
func (r *round) findReach(ctx context.Context, c container.InspectResponse, s *server, before reach) (reach, error) {
	isVisible := r.system != nil && c.State.Pid > 0 && r.system.IsInContainer(c.State.Pid, c.ID)
	if before.isVisible && !isVisible {
		return before, nil // It has exited, and the daemon is about to notice. Its guard already refuses.
	}
	if s.Socket != "" {
		return r.reachByUnixSocket(s, before, isVisible), nil
	}
	if isVisible {
		if found, err := r.reachBySocket(c, s, before); err == nil {
			return found, nil
		}
	}
	owner := c
	if mode := c.HostConfig.NetworkMode; mode.IsContainer() {
		var err error
		if owner, err = r.inspect(ctx, mode.ConnectedContainer()); err != nil {
			return reach{}, err
		}
	}
	isOnHost := owner.HostConfig.NetworkMode.IsHost()
	if isOnHost && s.mustListenFirst && s.process == nil && (!takesFlags(c) || !s.PortGiven) {
		s.ineligible = "it is on the host's network, and its command is not a known engine's; if it is an engine, label it " + discoverLabel + "=true"
		return reach{}, nil
	}
	ports := s.Ports
	if isVisible && !isOnHost && !before.listens {
		ports = r.portsInUse(owner, c.State.Pid, s)
	}
	found := r.reachByRoutes(ctx, c, owner, s, ports, before)
	found.isVisible, found.guard = isVisible, sameRun{r.source, c.ID, c.State.StartedAt, c.State.Pid, isVisible}
	if isOnHost {
		found.portUnchecked, found.guard = true, discovery.Anonymous{Guard: found.guard, Advice: uncheckedPortAdvice}
	}
	// An engine that finds its port taken exits at once, and we cannot see whose the port is.
	if startedAt, _ := time.Parse(time.RFC3339, c.State.StartedAt); isOnHost && time.Since(startedAt).Abs() < soon {
		found.guard, found.listens, found.awaited = discovery.Refusal("the container has only just started"), false, true
	}
	return found, nil
}

// portsInUse narrows a server's ports down to the one that listens in the container's own network, if any does.
func (r *round) portsInUse(owner container.InspectResponse, pid int, s *server) []uint16 {
	listeners, _ := r.system.ListenersBeside(pid) // Without them, each port is tried.
	for _, port := range s.Ports {
		onPort := slices.DeleteFunc(slices.Clone(listeners), func(l proc.Listener) bool { return l.Address.Port() != port })
		if len(onPort) == 0 {
			continue
		}
		isOpen := slices.ContainsFunc(onPort, func(l proc.Listener) bool { return !l.Address.Addr().IsLoopback() })
		if !isOpen && len(bindingsOf(owner, port)) == 0 && !r.place.isSidecarOf(owner) {
			s.invalid = "an engine in it listens only on the container's own loopback; " +
				"make the engine listen on 0.0.0.0, or run an exporter in the container's network"
		}
		return []uint16{port}
	}
	return s.Ports
}

// reachByRoutes takes the first address that works, or else the likeliest. It sets no guard.
func (r *round) reachByRoutes(ctx context.Context, c, owner container.InspectResponse, s *server, ports []uint16, before reach) reach {
	var candidates []reach
	for _, port := range ports {
		routes := r.place.routesTo(owner, netip.AddrPortFrom(s.Host, port))
		for _, address := range routes.candidates {
			candidates = append(candidates, reach{address: address, aliases: routes.aliases, port: port})
		}
	}
	if len(candidates) == 0 {
		return reach{port: ports[0]}
	}
	working := slices.IndexFunc(candidates, func(other reach) bool { return before.listens && other.address == before.address })
	isWorthTrying := working < 0 && isRunning(c.State) && s.invalid == "" && (len(candidates) > 1 || s.mustListenFirst)
	if isWorthTrying {
		working = slices.IndexFunc(candidates, func(other reach) bool { return accepts(ctx, other.address) })
	}
	found := candidates[max(working, 0)]
	found.listens, found.awaited = working >= 0, isWorthTrying && working < 0
	return found
}

// reachBySocket is for a container that shares the exporter's network, where any process on the host could have its port.
// It returns an error for any other, and for one whose sockets cannot be read.
func (r *round) reachBySocket(c container.InspectResponse, s *server, before reach) (reach, error) {
	if err := r.system.CheckNetwork(c.State.Pid); err != nil {
		return reach{}, err
	}
	found := reach{socket: before.socket, isVisible: true}
	if !found.socket.IsHeld() {
		found.socket = nil
		for _, port := range s.Ports {
			listeners, err := r.system.Listeners(port)
			isNew := slices.ContainsFunc(listeners, func(l proc.Listener) bool { return !slices.Contains(before.foreign, l) })
			if isNew && found.socket == nil {
				found.socket, err = r.system.SocketInContainer(c.ID, port)
			}
			if err != nil {
				return reach{}, err
			}
			found.foreign = append(found.foreign, listeners...)
		}
	}
	if found.socket != nil {
		found.address, found.aliases = r.place.Reach(found.socket.Address)
		found.port, found.guard, found.listens, found.foreign = found.socket.Address.Port(), found.socket, true, nil
		return found, nil
	}
	found.port, found.awaited = cmp.Or(before.port, s.Port()), true
	found.address, found.aliases = r.place.Reach(netip.AddrPortFrom(s.Host, found.port))
	found.guard = discovery.Refusal("nothing in the container listens on port " + discovery.JoinPorts(s.Ports, " or ") + "; it may be loading its model")
	return found, nil
}

// reachByUnixSocket goes through the process's own root, so the socket need not be on a volume.
func (r *round) reachByUnixSocket(s *server, before reach, isVisible bool) reach {
	found := reach{address: before.address, socket: before.socket, isVisible: isVisible}
	var err error
	if !found.socket.IsHeld() {
		if found.socket = nil; s.process != nil {
			found.socket, err = s.process.OwnSocket(r.system, s.Endpoint)
		}
	}
	switch {
	case found.socket != nil:
		found.address, found.guard, found.listens = found.socket.Path, found.socket, true
	case err != nil || !isVisible:
		s.invalid = "it listens on a Unix socket, which the exporter reaches only on that host, as root or with CAP_SYS_PTRACE and CAP_DAC_OVERRIDE"
	default:
		found.guard, found.awaited = discovery.Refusal("nothing in the container listens on its Unix socket; it may be loading its model"), true
	}
	return found
}

// sameRun is the guard of a container whose address is its own for as long as it runs.
type sameRun struct {
	source        *source
	id, startedAt string
	pid           int
	// isVisible spares the daemon the question.
	isVisible bool
}

// Check lets the request through if the daemon does not answer: with live restore, containers outlast it.
// Without live restore their ports are anybody's, so it goes without credentials.
func (g sameRun) Check(ctx context.Context) error {
	ended := errors.New("the container has exited")
	if g.isVisible {
		switch container, err := containerOf(g.source.procPath, g.pid); {
		case err != nil: // The daemon may know.
		case container != g.id:
			return ended
		default:
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	c, err := g.source.inspect(ctx, g.id)
	if errdefs.IsNotFound(err) || err == nil && (!isRunning(c.State) || c.State.StartedAt != g.startedAt) {
		return ended
	}
	if err != nil {
		return collector.Untrusted("The credentials were not sent, since the Docker daemon did not confirm in time that the container " +
			"is still running on this port. Check the daemon.")
	}
	return nil
}

func containerOf(procPath string, pid int) (string, error) {
	system, err := proc.Open(procPath)
	if err != nil {
		return "", err
	}
	return system.ContainerOf(pid)
}
