package docker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const uncheckedPortAdvice = "The credentials were not sent, since the container is on the host's network and the exporter cannot see who " +
	"holds its port. Run the exporter on that host, as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, " +
	"or give the engine as a static target with its own http_client."

// reach is how an engine's container is asked. The next refresh starts from it, for as long as the container runs.
type reach struct {
	// address is empty if none leads to the container from here.
	address string
	aliases []string
	guard   collector.Guard
	// listens says that the engine has been seen to listen at the address.
	listens bool
	// awaited says that it is worth another look soon.
	awaited bool
	// isVisible says that /proc has the container's processes.
	isVisible bool
	// portUnchecked says that it is on the host's network, and that we cannot see whether it holds its port.
	portUnchecked bool

	// These are for a container in the exporter's own network: the socket that it holds, or the ones on its port that it does not.
	socket  *proc.Socket
	foreign []proc.Listener
}

// findReach takes what the last refresh found for the same run of the container, if anything.
func (r *round) findReach(ctx context.Context, c container.InspectResponse, e *engine, before reach) (reach, error) {
	isVisible := r.system != nil && c.State.Pid > 0 && r.system.IsInContainer(c.State.Pid, c.ID)
	if before.isVisible && !isVisible {
		return before, nil // It has exited, and the daemon is about to notice. Its guard already refuses.
	}
	if isVisible {
		if found, err := r.reachBySocket(c, e, before); err == nil {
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
	if isOnHost && e.byImage && (!e.takesFlags || !e.launch.PortGiven) {
		e.ineligible = "it is on the host's network, and its command is no known engine's; if it is one, label it " + discoverLabel + "=true"
		return reach{}, nil
	}
	routes := r.place.routesTo(owner, e.launch)
	found := reach{aliases: routes.aliases, isVisible: isVisible, guard: sameRun{r.source, c.ID, c.State.StartedAt, c.State.Pid, isVisible}}
	if len(routes.candidates) == 0 {
		return found, nil
	}
	found.address = routes.candidates[0]
	if isOnHost {
		found.portUnchecked, found.guard = true, discovery.Anonymous{Guard: found.guard, Advice: uncheckedPortAdvice}
	}
	startedAt, _ := time.Parse(time.RFC3339, c.State.StartedAt)
	switch {
	case isOnHost && time.Since(startedAt).Abs() < soon:
		// An engine that finds its port taken exits at once, and we cannot see whose the port is.
		found.guard, found.awaited = discovery.Refusal("the container has only just started"), true
	case before.listens && slices.Contains(routes.candidates, before.address):
		found.address, found.listens = before.address, true
	case isRunning(c.State) && (len(routes.candidates) > 1 || e.byImage):
		working := slices.IndexFunc(routes.candidates, func(address string) bool { return accepts(ctx, address) })
		found.address, found.listens, found.awaited = routes.candidates[max(working, 0)], working >= 0, working < 0
	}
	return found, nil
}

// reachBySocket is for a container that shares the exporter's network, where any process on the host could have its port.
// It returns an error for any other, and for one whose sockets cannot be read.
func (r *round) reachBySocket(c container.InspectResponse, e *engine, before reach) (reach, error) {
	if err := r.system.CheckNetwork(c.State.Pid); err != nil {
		return reach{}, err
	}
	found := reach{socket: before.socket, isVisible: true}
	if !found.socket.IsHeld() {
		listeners, err := r.system.Listeners(e.launch.Port)
		if err != nil {
			return reach{}, err
		}
		found.socket = nil
		if len(listeners) > 0 && !slices.Equal(listeners, before.foreign) {
			if found.socket, err = r.system.SocketInContainer(c.ID, e.launch.Port); err != nil {
				return reach{}, err
			}
		}
		found.foreign = listeners
	}
	if found.socket != nil {
		found.address, found.aliases = r.place.Reach(found.socket.Address)
		found.guard, found.listens, found.foreign = found.socket, true, nil
		return found, nil
	}
	found.address, found.aliases = r.place.Reach(netip.AddrPortFrom(e.launch.Host, e.launch.Port))
	found.awaited = true
	found.guard = discovery.Refusal(fmt.Sprintf("nothing in the container listens on port %d; it may be loading its model", e.launch.Port))
	return found, nil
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
			"still runs and holds its port. Check the daemon.")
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
