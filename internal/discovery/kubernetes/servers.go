package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// engines is what a pod's containers start.
type engines struct {
	pod        *corev1.Pod
	reader     launch.Reader
	containers []container
}

// errNoEngine is for a pod that only has an engine's image, such as a worker of Ray.
var errNoEngine = errors.New("it has an engine's image, but no engine's command and no clear port")

// servers takes the annotation's port, or else those of the launches, or else the one that the pod's ports and probes suggest.
func (e engines) servers(annotated string) (servers []launch.Server, err error) {
	if annotated == "" {
		servers = e.launched()
	}
	if servers == nil {
		port, err := e.port(annotated)
		if err != nil {
			return nil, err
		}
		servers = e.serversOn(port)
	}
	for i, s := range servers {
		isProbedWithTLS := func(c container) bool { return slices.Contains(c.probes, probe{s.Port(), true}) }
		servers[i].TLS = s.TLS || slices.ContainsFunc(e.containers, isProbedWithTLS)
	}
	return servers, nil
}

// launched leaves out the guesses if any launch is certain: a sidecar may have the engine's image.
func (e engines) launched() []launch.Server {
	var certain, guesses []launch.Server
	proxy, _ := e.suggestedPort()
	for _, c := range e.containers {
		for _, started := range c.launches {
			for _, s := range started.Servers() {
				// Nothing shows who holds a pod's port, so another default is tried only if no other container has it.
				s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), func(port uint16) bool {
					return port != s.Port() && c.has(s.Port()) || !c.has(port) && !s.PortGiven && e.ownerOf(port) != nil
				})
				if s.MayBeLoopback && s.Port() != 0 && !c.has(s.Port()) && proxy != 0 && !c.has(proxy) {
					s.Ports = append(s.Ports, proxy)
				}
				switch isOnOwnLoopback := s.Host.IsLoopback() && s.Host.String() != e.pod.Status.PodIP; {
				case s.Port() == 0, isOnOwnLoopback:
				case !s.IsGuess:
					certain = append(certain, s)
				case c.has(s.Port()) || s.PortGiven || c.described.EntrypointUnknown && runsEntrypoint(c.Args):
					guesses = append(guesses, s)
				}
			}
		}
	}
	if certain == nil {
		return guesses
	}
	return certain
}

// runsEntrypoint is false for arguments that are a command of their own, such as sleep infinity, which some entrypoints run.
func runsEntrypoint(args []string) bool {
	return len(args) <= 1 || strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[1], "--")
}

// follower returns nil unless all that the pod starts are ranks of an engine elsewhere.
func (e engines) follower() (*launch.Launch, *container) {
	for _, c := range e.containers {
		if i := slices.IndexFunc(c.launches, func(l launch.Launch) bool { return l.IsFollower }); i >= 0 && e.launched() == nil {
			return &c.launches[i], &c
		}
	}
	return nil, nil
}

// port is for a pod whose launch does not lead to the page.
func (e engines) port(annotated string) (uint16, error) {
	if annotated != "" {
		return choosePort(e.pod, annotated)
	}
	var launches []launch.Launch
	for _, c := range e.containers {
		launches = append(launches, c.launches...)
	}
	port, err := e.suggestedPort()
	certain := slices.IndexFunc(launches, func(l launch.Launch) bool { return !l.IsGuess })
	switch {
	case certain >= 0 && (port == 0 || !needsProxy(launches[certain])):
		return 0, errors.New(whyNotAsked(launches[certain]))
	case port == 0 && launches != nil:
		return 0, errNoEngine
	default:
		return port, err
	}
}

// suggestedPort goes by the ports that the pod declares, and then by its GPUs and its probes.
func (e engines) suggestedPort() (uint16, error) {
	var probed, withGPUs, ofOtherProtocols []uint16
	for _, c := range e.containers {
		if len(c.probes) > 0 {
			probed = append(probed, c.described.LikeliestPort)
		}
		if asksForGPUs(*c.Container) {
			withGPUs = append(withGPUs, c.described.LikeliestPort)
		}
		for _, declared := range c.Ports {
			if otherProtocol.MatchString(declared.Name) {
				ofOtherProtocols = append(ofOtherProtocols, uint16(declared.ContainerPort))
			}
		}
	}
	declared, err := choosePort(e.pod, "")
	switch port := cmp.Or(declared, only(withGPUs), only(probed)); {
	case slices.Contains(ofOtherProtocols, port):
		return 0, fmt.Errorf("the name of the pod's port %d suggests that it does not speak HTTP", port)
	case port == 0:
		return 0, err
	default:
		return port, nil
	}
}

// needsProxy reports whether an engine has a page that only its own pod can reach. The pod's port is then likely to lead there.
func needsProxy(started launch.Launch) bool {
	return started.Endpoints != nil && (started.Endpoints[0].Socket != "" || started.Endpoints[0].Host.IsLoopback())
}

func whyNotAsked(started launch.Launch) string {
	if started.Skip != "" {
		return started.Skip
	}
	return cmp.Or(started.Endpoints[0].Doubt, fmt.Sprintf("%s listens where only its own pod can reach it", started.Runtime.Name))
}

// ownerOf returns the container that declares a port or is probed on it, or nil.
func (e engines) ownerOf(port uint16) *container {
	if i := slices.IndexFunc(e.containers, func(c container) bool { return c.has(port) }); i >= 0 {
		return &e.containers[i]
	}
	return nil
}

// serversOn takes limits and a role only from the container that has the port. Another's may be another engine's.
func (e engines) serversOn(port uint16) []launch.Server {
	owner := e.ownerOf(port)
	for _, c := range e.containers {
		for _, started := range c.launches {
			if servers := started.ServersOn(port); servers != nil && (owner == nil || c.has(port) || started.Endpoints[0].PortGiven) {
				return servers
			}
		}
	}
	if owner == nil && len(e.containers) == 1 {
		owner = &e.containers[0]
	}
	var started launch.Launch
	if owner != nil && len(owner.launches) > 0 {
		started = owner.launches[0]
	} else if owner != nil {
		started.Flags = e.reader.Flags(owner.described.Args)
	}
	return []launch.Server{started.BehindPort(port)}
}
