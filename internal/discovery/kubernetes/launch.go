package kubernetes

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// container is one of a pod's that keeps running, with the engines that it starts.
type container struct {
	*corev1.Container
	described launch.Container
	launches  []launch.Launch
	probes    []probe
}

// probe is a port on which the kubelet checks a container.
type probe struct {
	port uint16
	tls  bool
}

// otherProtocol is in the names of an engine's ports that a stray request may harm.
var otherProtocol = regexp.MustCompile(`zmq|nixl|nccl|rpc|kv|gcs|redis`)

func containersOf(pod *corev1.Pod, reader launch.Reader) (containers []container) {
	for _, spec := range slices.Concat(pod.Spec.Containers, nativeSidecars(pod)) {
		c := container{Container: &spec, probes: probesOf(spec)}
		c.described = launch.Container{Command: commandOf(pod, spec), EntrypointUnknown: len(spec.Command) == 0, Image: spec.Image}
		own, probed := []corev1.Container{spec}, uint16(0)
		c.described.Ports = tcpPorts(own, "")
		for _, p := range c.probes {
			c.described.Ports, probed = append(c.described.Ports, p.port), cmp.Or(probed, p.port)
		}
		c.described.LikeliestPort = cmp.Or(only(tcpPorts(own, "metrics")), probed, only(tcpPorts(own, "http")))
		if len(spec.Ports) == 1 && !otherProtocol.MatchString(spec.Ports[0].Name) {
			c.described.LikeliestPort = cmp.Or(c.described.LikeliestPort, only(tcpPorts(own, "")))
		}
		c.launches = reader.OfContainer(c.described)
		containers = append(containers, c)
	}
	return containers
}

func (c container) has(port uint16) bool { return slices.Contains(c.described.Ports, port) }

func probesOf(c corev1.Container) (probes []probe) {
	number := func(port intstr.IntOrString) uint16 {
		return cmp.Or(launch.ParsePort(port.String()), only(tcpPorts([]corev1.Container{c}, port.String())))
	}
	for _, p := range []*corev1.Probe{c.ReadinessProbe, c.StartupProbe, c.LivenessProbe} {
		switch {
		case p == nil:
		case p.HTTPGet != nil && strings.HasPrefix(p.HTTPGet.Path, "/app-health/"): // Istio has sent it to its own agent.
		case p.HTTPGet != nil:
			probes = append(probes, probe{number(p.HTTPGet.Port), p.HTTPGet.Scheme == corev1.URISchemeHTTPS})
		case p.TCPSocket != nil:
			probes = append(probes, probe{port: number(p.TCPSocket.Port)})
		}
	}
	return probes
}

// reference is $(NAME), or the $$ that keeps one from being filled in.
var reference = regexp.MustCompile(`\$\$|\$\([\w.-]+\)`)

// commandOf fills in $(NAME), as the kubelet does. What comes from a ConfigMap or a Secret is not known.
func commandOf(pod *corev1.Pod, c corev1.Container) launch.Command {
	values, room := map[string]string{}, 1<<20
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(found string) string {
			value, isSet := values[strings.Trim(found, "$()")]
			switch room -= len(value); {
			case found == "$$":
				return "$"
			case room < 0: // Values that repeat each other could grow without end.
				return launch.Unknown
			case isSet:
				return value
			case len(c.EnvFrom) > 0 && found == strings.ToUpper(found):
				return launch.Unknown
			default:
				return found
			}
		})
	}
	command := launch.Command{PartialEnvironment: true, Environment: []string{"HOSTNAME=" + cmp.Or(pod.Spec.Hostname, pod.Name)}}
	for _, variable := range c.Env {
		if values[variable.Name] = expand(variable.Value); variable.ValueFrom != nil {
			values[variable.Name] = fieldOf(pod, variable.ValueFrom.FieldRef)
		}
		command.Environment = append(command.Environment, variable.Name+"="+values[variable.Name])
	}
	for _, arg := range slices.Concat(c.Command, c.Args) {
		command.Args = append(command.Args, expand(arg))
	}
	return command
}

// fieldOf knows the fields by which a pod learns its address and its place in a group. It takes nil for any other source.
func fieldOf(pod *corev1.Pod, field *corev1.ObjectFieldSelector) string {
	if field == nil {
		return launch.Unknown
	}
	switch path, key, _ := strings.Cut(strings.TrimSuffix(field.FieldPath, "']"), "['"); path {
	case "metadata.name":
		return pod.Name
	case "metadata.labels":
		return pod.Labels[key]
	case "metadata.annotations":
		return pod.Annotations[key]
	case "status.podIP":
		return pod.Status.PodIP
	default:
		return launch.Unknown
	}
}
