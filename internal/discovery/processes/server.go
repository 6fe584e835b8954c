package processes

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// server is one of the endpoints that an engine's launch names.
type server struct {
	*running.Process
	endpoint launch.Endpoint
	// socket is nil until the engine is seen to hold it.
	socket                    *proc.Socket
	firstPlaced, listensSince time.Time
	// foreign are the listeners on its ports that none of the engine's processes held, which need no second look.
	foreign []proc.Listener
}

func serversOf(engine *running.Process) (servers []*server) {
	for _, endpoint := range engine.Launch.Endpoints {
		servers = append(servers, &server{Process: engine, endpoint: endpoint, firstPlaced: time.Now()})
	}
	return servers
}

func (s *server) isOneOfSeveral() bool { return len(s.Launch.Endpoints) > 1 }

func (s *server) findSocket(system *proc.FS) (err error) {
	if s.socket.IsHeld() && s.socket.Users != nil {
		return nil
	}
	s.socket, s.listensSince = nil, time.Now()
	if s.EnvironmentDenied {
		return fs.ErrPermission
	}
	if s.endpoint.Socket == "" {
		if err := system.CheckNetwork(s.PID); err != nil {
			return err
		}
	}
	// A guess whose child has the port is that child's wrapper.
	if s.socket, err = s.OwnSocket(system, s.endpoint); s.socket != nil || err != nil || s.Launch.IsGuess && !s.isOneOfSeveral() {
		return err
	}
	return s.findChildsSocket(system)
}

// findChildsSocket is for an engine that leaves its port to a child, as TGI's launcher does and vLLM's supervisor of several servers.
func (s *server) findChildsSocket(system *proc.FS) error {
	listeners, err := system.Listeners(s.endpoint.Ports...)
	if len(listeners) == 0 || slices.Equal(listeners, s.foreign) {
		return err
	}
	for _, pid := range system.Descendants(s.PID) {
		if s.socket, err = system.SocketOf(pid, s.endpoint.Ports...); s.socket != nil || err != nil {
			return err
		}
	}
	s.foreign = listeners
	return nil
}

func namePrefixOf(engine *running.Process) string {
	return strings.ReplaceAll(strings.ToLower(engine.Launch.Runtime.Name), " ", "-")
}

// name is such as vllm:8000. It has the address too where that may be all that tells two engines apart.
func (s *server) name() string {
	switch runtime, bound := namePrefixOf(s.Process), s.socket.Address; {
	case s.endpoint.Socket != "":
		return runtime + "@" + s.endpoint.Socket
	case bound.Addr().IsUnspecified() || bound.Addr().String() == "127.0.0.1":
		return fmt.Sprintf("%s:%d", runtime, bound.Port())
	default:
		return runtime + "@" + bound.String()
	}
}

// place is its port or its socket, for a message.
func (s *server) place() string {
	if s.endpoint.Socket != "" {
		return "its Unix socket"
	}
	return "port " + discovery.JoinPorts(s.endpoint.Ports, " or ")
}

// local has all but the name and the address.
func (s *server) local(system *proc.FS) discovery.Local {
	local := discovery.Local{Target: discovery.TargetOf(s.Launch), Container: s.Container, Port: s.endpoint.Port()}
	local.Incarnation, local.OnDemand, local.GPUs.PIDs = s.ID(), s.Manager.IsRunning(system), []int{s.PID}
	if s.socket != nil {
		local.Port = s.socket.Address.Port()
	}
	if s.socket != nil && s.isOneOfSeveral() {
		local.GPUs.PIDs = []int{s.socket.PID}
	}
	if s.Container != "" {
		local.ListensSince = s.listensSince
	}
	return local
}
