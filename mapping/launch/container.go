package launch

import (
	"cmp"
	"slices"
)

// Container is one whose processes cannot be seen, or that has not started its engine yet.
type Container struct {
	Command
	// EntrypointUnknown says that Args follow the image's entrypoint, as in a pod that gives no command.
	EntrypointUnknown bool
	Image             string
	// Runtime, if not nil, is the one that the user has named. It stands in for an image that is no runtime's.
	Runtime *Runtime
	// Ports are those that it declares or is probed on. LikeliestPort, unless it is 0, is the one of them that stands out.
	Ports         []uint16
	LikeliestPort uint16
}

// OfContainer returns the engines that a container starts: itself, behind a wrapper, or in a shell's script.
// If there is none, its image may stand for one.
func (r Reader) OfContainer(c Container) []Launch {
	var certain, alternatives []Launch
	for _, call := range r.enginesStartedBy(c.Command) {
		if launch := c.narrow(r.read(call.match, call.command)); call.isUncertain {
			alternatives = append(alternatives, launch)
		} else {
			certain = append(certain, launch)
		}
	}
	if alternatives != nil {
		certain = slices.Insert(certain, 0, c.choose(alternatives))
	}
	if certain != nil {
		return withoutRepeats(certain)
	}
	runtime := cmp.Or(r.ofImage(c.Image), c.Runtime)
	if runtime == nil {
		return nil
	}
	args := c.Args
	if !c.EntrypointUnknown && len(args) > 0 {
		args = commandWords(args[1:])
	}
	// An entrypoint that we cannot read may add flags of its own. That of a runtime's own image sets no limit.
	launch := r.read(match{runtime: runtime, isGuess: true, args: append(slices.Clip(args), Unknown)}, c.Command)
	if c.EntrypointUnknown && runtime == r.ofImage(c.Image) {
		launch.Flags = append(launch.Flags, runtime.defaults(newInput(args, c.Command, runtime.Discover.Config))...)
	}
	return []Launch{c.narrow(launch)}
}

func (r Reader) ofImage(image string) *Runtime {
	for _, runtime := range r.Runtimes {
		if slices.ContainsFunc(runtime.Discover.Images, func(p imagePattern) bool { return p.matches(image) }) {
			return runtime
		}
	}
	return nil
}

// narrow settles with the container's own ports what the launch leaves open.
func (c Container) narrow(launch Launch) Launch {
	for i := range launch.Endpoints {
		e := &launch.Endpoints[i]
		switch declared := slices.IndexFunc(e.Ports, c.declares); {
		case declared >= 0:
			e.Ports[0], e.Ports[declared] = e.Ports[declared], e.Ports[0]
		case e.PortMayDiffer && c.LikeliestPort != 0:
			e.Ports = slices.Insert(e.Ports, 0, c.LikeliestPort)
		}
	}
	return launch
}

func (c Container) declares(port uint16) bool { return slices.Contains(c.Ports, port) }

// choose is for a script whose branch cannot be told from outside. A server comes before a follower,
// since a wrong follower would go unwatched with no alert.
func (c Container) choose(alternatives []Launch) Launch {
	servers := slices.DeleteFunc(slices.Clone(alternatives), func(l Launch) bool { return l.Endpoints == nil })
	if len(servers) == 0 {
		return alternatives[0]
	}
	if onOwnPort := slices.DeleteFunc(slices.Clone(servers), func(l Launch) bool { return !c.declares(l.Endpoints[0].Port()) }); len(onOwnPort) > 0 {
		servers = onOwnPort
	}
	chosen := servers[0]
	for _, other := range servers[1:] {
		if other.Role != chosen.Role {
			chosen.Role = ""
		}
		chosen.Flags = slices.DeleteFunc(chosen.Flags, func(f Flag) bool { return !slices.Contains(other.Flags, f) })
	}
	return chosen
}

// withoutRepeats keeps the last launch on each address. An earlier one there has ended by then, as one does that only pulls a model.
func withoutRepeats(launches []Launch) (kept []Launch) {
	for i, launch := range launches {
		takesItsAddress := func(later Launch) bool {
			if launch.Endpoints == nil || later.Endpoints == nil {
				return false
			}
			a, b := launch.Endpoints[0], later.Endpoints[0]
			return a.Port() == b.Port() && a.Socket == b.Socket
		}
		if !slices.ContainsFunc(launches[i+1:], takesItsAddress) {
			kept = append(kept, launch)
		}
	}
	return kept
}
