package docker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

const (
	ourPrefix     = "inference-exporter/"
	discoverLabel = ourPrefix + "discover"
	projectLabel  = "com.docker.compose.project"
	serviceLabel  = "com.docker.compose.service"
	gpustackLabel = "runtime.gpustack.ai/workload"

	portAdvice = "; put the engine's port number, as it is inside the container, in the label " + ourPrefix + "port"
)

// engine is what a container's processes, image, command and labels say of it. It holds no text of a command or an environment.
type engine struct {
	// local has what all its servers share.
	local     discovery.Local
	overrides discovery.Overrides
	servers   []*server
	// follower is set if it has no server, and holds GPUs for an engine on another host.
	follower *launch.Launch
	// These mean what the lists of a discovery.Result do.
	invalid, warning string
}

// server is one of a container's endpoints.
type server struct {
	launch.Server
	// process is nil unless the launch is that of a process in sight.
	process *running.Process
	// mustListenFirst is set unless the container is there to run it. It is then no target until it listens.
	mustListenFirst bool
	// These mean what the lists of a discovery.Result do.
	ineligible, invalid string
	reach
}

// started is a launch, and its process if that is in sight.
type started struct {
	launch.Launch
	process *running.Process
}

func label(labels map[string]string, key string) string {
	return strings.TrimSpace(labels[ourPrefix+key])
}

// optsOut takes any value but true for a no, so that a slip of the pen sends no request.
func optsOut(labels map[string]string) bool {
	return label(labels, "discover") != "" && !optsIn(labels)
}

func optsIn(labels map[string]string) bool {
	return strings.EqualFold(label(labels, "discover"), "true")
}

// examine returns nil for a container that is no engine.
func (r *round) examine(c container.InspectResponse) *engine {
	labels := c.Config.Labels
	described := r.launchesInCommand(c)
	isKnown := optsIn(labels) || slices.ContainsFunc(described, func(l started) bool { return !l.IsGuess })
	// In the exporter's own network the processes source finds the engines of any other container, under its own names.
	launches := described
	if seen := r.launchesRunningIn(c); seen != nil && (isKnown || !c.HostConfig.NetworkMode.IsHost()) {
		launches = seen
	}
	if launches == nil {
		return nil
	}
	name := strings.TrimPrefix(c.Name, "/")
	e := &engine{
		overrides: discovery.Overrides{Scheme: label(labels, "scheme"), Path: label(labels, "path")},
		local: discovery.Local{Container: c.ID, Target: collector.Target{
			Name: name, Labels: seriesLabels(name, labels), Runtime: label(labels, "runtime"), Incarnation: c.ID + "/" + c.State.StartedAt,
		}},
	}
	if role := label(labels, "role"); role != "" && naming.Role(role) == "" {
		e.warning = fmt.Sprintf("the label %srole is %.20q; it must be frontend, prefill or decode", ourPrefix, role)
	}
	e.chooseServers(launches, label(labels, "port"))
	for _, s := range e.servers {
		isExtra := len(launches) > 1 && s.process != nil // It may be a second engine, or only somebody's try.
		s.mustListenFirst = !isKnown || isExtra || s.Socket != "" || s.IsGuess && !optsIn(labels)
		if s.Ports == nil && s.Socket == "" {
			s.invalid = cmp.Or(s.Doubt, fmt.Sprintf("it exposes %d TCP ports", len(exposedPorts(c)))) + portAdvice
		}
	}
	return e
}

// takesFlags reports whether a command has the shape of a server's: a program that is no interpreter, and then flags.
func takesFlags(c container.InspectResponse) bool {
	return len(c.Args) > 0 && strings.HasPrefix(c.Args[0], "-") && !launch.IsInterpreter([]string{c.Path})
}

func (r *round) launchesInCommand(c container.InspectResponse) (launches []started) {
	described := launch.Container{Image: c.Config.Image, Ports: exposedPorts(c)}
	described.Args, described.Environment = append([]string{c.Path}, c.Args...), c.Config.Env
	if len(described.Ports) == 1 {
		described.LikeliestPort = described.Ports[0]
	}
	if named := r.mappings.Runtime(label(c.Config.Labels, "runtime")); named != nil && optsIn(c.Config.Labels) {
		described.Runtime = &named.Launch
	}
	for _, found := range r.mappings.Launches().OfContainer(described) {
		launches = append(launches, started{Launch: found})
	}
	if launches == nil && optsIn(c.Config.Labels) {
		var endpoint launch.Endpoint
		if described.LikeliestPort != 0 {
			endpoint.Ports = described.Ports
		}
		return []started{{Launch: launch.Launch{Flags: r.mappings.Launches().Flags(described.Args), Endpoints: []launch.Endpoint{endpoint}}}}
	}
	return launches
}

// launchesRunningIn leaves out the guesses if any launch is certain, since they are then its wrappers.
func (r *round) launchesRunningIn(c container.InspectResponse) []started {
	var certain, guesses []started
	for _, p := range r.processes[c.ID] {
		if found := (started{p.LaunchWith(r.system, c.Config.Env), p}); !found.IsGuess {
			certain = append(certain, found)
		} else if r.hasListener(found) {
			guesses = append(guesses, found)
		}
	}
	if certain == nil {
		return guesses
	}
	return certain
}

func (r *round) hasListener(guess started) bool {
	listeners, _ := r.system.ListenersBeside(guess.process.PID) // Without them it stays a guess.
	return slices.ContainsFunc(guess.Endpoints, func(endpoint launch.Endpoint) bool {
		return endpoint.Socket != "" || slices.ContainsFunc(listeners, func(l proc.Listener) bool { return slices.Contains(endpoint.Ports, l.Address.Port()) })
	})
}

// chooseServers takes the port of the label, if there is one, and else all that the launches name.
func (e *engine) chooseServers(launches []started, labelledPort string) {
	add := func(from started, servers ...launch.Server) {
		for _, s := range servers {
			e.servers = append(e.servers, &server{Server: s, process: from.process})
		}
	}
	serving := slices.DeleteFunc(slices.Clone(launches), func(l started) bool { return l.IsFollower })
	switch port := launch.ParsePort(labelledPort); {
	case len(serving) == 0:
		e.follower = &launches[0].Launch
	case labelledPort == "":
		for _, l := range serving {
			add(l, l.Servers()...)
			e.invalid = cmp.Or(e.invalid, l.Skip)
		}
	case port == 0:
		e.invalid = fmt.Sprintf("%.20q is not a port number%s", labelledPort, portAdvice)
	default:
		if i := slices.IndexFunc(serving, func(l started) bool { return l.ServersOn(port) != nil }); i >= 0 {
			add(serving[i], serving[i].ServersOn(port)...)
		} else {
			add(serving[0], serving[0].BehindPort(port))
		}
	}
}

func exposedPorts(c container.InspectResponse) (numbers []uint16) {
	for _, port := range slices.AppendSeq(slices.Collect(maps.Keys(c.Config.ExposedPorts)), maps.Keys(c.NetworkSettings.Ports)) {
		if port.Proto() == network.TCP && !slices.Contains(numbers, port.Num()) {
			numbers = append(numbers, port.Num())
		}
	}
	return numbers
}

func seriesLabels(name string, labels map[string]string) model.LabelSet {
	set := model.LabelSet{}
	for ours, value := range map[model.LabelName]string{
		naming.ContainerLabel:      name,
		naming.ComposeProjectLabel: labels[projectLabel],
		naming.ComposeServiceLabel: labels[serviceLabel],
		naming.ModelLabel:          label(labels, "model"),
		naming.RoleLabel:           naming.Role(label(labels, "role")),
	} {
		if value != "" {
			set[ours] = model.LabelValue(value)
		}
	}
	return set
}

// gpusOf is for a container that runs on this host.
func gpusOf(c container.InspectResponse) collector.GPUClaim {
	var claim collector.GPUClaim
	if c.State.Pid > 0 {
		claim.PIDs = []int{c.State.Pid}
	}
	for _, request := range c.HostConfig.DeviceRequests {
		claim.DeviceIDs = append(claim.DeviceIDs, request.DeviceIDs...)
	}
	return claim
}

func isRunning(state *container.State) bool {
	return (state.Running || state.Paused) && !state.Restarting
}

func howItEnded(state *container.State) string {
	if state.OOMKilled {
		return "the container was killed for lack of memory"
	}
	return fmt.Sprintf("the container exited with code %d", state.ExitCode)
}
