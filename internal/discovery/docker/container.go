package docker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

const (
	ourPrefix     = "inference-exporter/"
	discoverLabel = ourPrefix + "discover"
	projectLabel  = "com.docker.compose.project"
	serviceLabel  = "com.docker.compose.service"
	gpustackLabel = "runtime.gpustack.ai/workload"
)

// engine is what a container's image, command and labels say of it. It holds no text of the command or the environment.
type engine struct {
	// local has no URL yet.
	local        discovery.Local
	launch       launch.Launch
	scheme, path string
	// byImage says that only the image speaks for it. Such a container may as well be a client, a worker or a shell.
	byImage bool
	// takesFlags says that its command has the shape of a server's: a program that is no interpreter, and then flags.
	takesFlags bool
	// These mean what the lists of a discovery.Result do.
	ineligible, invalid, warning string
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
func examine(c container.InspectResponse, mappings *mapping.Set) *engine {
	labels, args := c.Config.Labels, append([]string{c.Path}, c.Args...)
	runtime, command := mappings.Launches().OfContainer(args, c.Config.Env)
	e := &engine{
		scheme: label(labels, "scheme"), path: label(labels, "path"),
		byImage:    runtime == nil && !optsIn(labels),
		takesFlags: len(c.Args) > 0 && strings.HasPrefix(c.Args[0], "-") && !launch.IsInterpreter(args),
	}
	if runtime == nil {
		runtime = mappings.Launches().OfImage(c.Config.Image)
	}
	if runtime == nil && e.byImage {
		return nil
	}
	e.local = discovery.Local{Container: c.ID, Target: collector.Target{
		Name:        strings.TrimPrefix(c.Name, "/"),
		Runtime:     label(labels, "runtime"),
		Incarnation: c.ID + "/" + c.State.StartedAt,
		Flags:       mappings.Launches().Flags(command),
	}}
	e.local.Labels = seriesLabels(e.local.Name, labels)
	if named := mappings.Runtime(e.local.Runtime); runtime == nil && named != nil {
		runtime = &named.Launch
	}
	if runtime != nil {
		e.launch = runtime.Read(command, c.Config.Env)
		if e.local.Runtime == "" {
			e.local.Runtime = runtime.Name
		}
	}
	if !optsIn(labels) {
		e.ineligible = e.launch.Skip
	}
	if role := label(labels, "role"); role != "" && naming.Role(role) == "" {
		e.warning = fmt.Sprintf("the label %srole is %.20q; it must be frontend, prefill or decode", ourPrefix, role)
	}
	e.choosePort(c)
	return e
}

// choosePort takes the label's, then the one that the runtime's flags or default name, then the only one that is exposed.
func (e *engine) choosePort(c container.InspectResponse) {
	const advice = "; put the engine's port number, as it is inside the container, in the label " + ourPrefix + "port"
	switch labelled, exposed := label(c.Config.Labels, "port"), exposedPorts(c); {
	case labelled != "":
		e.launch.Port, e.launch.PortGiven = launch.ParsePort(labelled), true
		if e.launch.Port == 0 {
			e.invalid = fmt.Sprintf("%.20q is no port%s", labelled, advice)
		}
	case e.launch.Port != 0:
	case e.launch.PortGiven:
		e.invalid = "its command names no fixed port" + advice
	case len(exposed) == 1:
		e.launch.Port = exposed[0]
	default:
		e.invalid = fmt.Sprintf("it exposes %d TCP ports%s", len(exposed), advice)
	}
	e.local.Port = e.launch.Port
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
