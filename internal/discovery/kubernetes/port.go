package kubernetes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// choosePort takes the annotation's number or port name. With none, it takes the pod's only port, or one named metrics or http.
// The ordinary containers come before the native sidecars, which a service mesh adds to a pod with ports of their own.
func choosePort(pod *corev1.Pod, annotated string) (uint16, error) {
	if _, err := strconv.Atoi(annotated); err == nil {
		if port := launch.ParsePort(annotated); port != 0 {
			return port, nil
		}
		return 0, errors.New("the annotation's port must be from 1 to 65535")
	}
	ordinary := pod.Spec.Containers
	all := slices.Concat(ordinary, nativeSidecars(pod))

	// The first of these that is a single port is the one.
	candidates := [][]uint16{tcpPorts(ordinary, annotated), tcpPorts(all, annotated)}
	if annotated == "" {
		candidates = append(candidates,
			tcpPorts(ordinary, "metrics"), tcpPorts(ordinary, "http"),
			tcpPorts(all, "metrics"), tcpPorts(all, "http"))
	}
	for _, ports := range candidates {
		if len(ports) == 1 {
			return ports[0], nil
		}
	}
	switch declared := tcpPorts(all, annotated); {
	case len(declared) > 0:
		return 0, fmt.Errorf("the pod declares the ports %s", discovery.JoinPorts(declared, ", "))
	case annotated != "":
		return 0, fmt.Errorf("the pod declares no TCP port named %.20q", annotated)
	default:
		return 0, errors.New("the pod declares no TCP port")
	}
}

// nativeSidecars are the init containers that keep running.
func nativeSidecars(pod *corev1.Pod) []corev1.Container {
	var sidecars []corev1.Container
	for _, container := range pod.Spec.InitContainers {
		if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			sidecars = append(sidecars, container)
		}
	}
	return sidecars
}

// tcpPorts returns the distinct numbers of the ports with this name, or of all if the name is empty.
func tcpPorts(containers []corev1.Container, name string) []uint16 {
	var numbers []uint16
	for _, container := range containers {
		for _, port := range container.Ports {
			number := uint16(port.ContainerPort)
			matches := port.Protocol == corev1.ProtocolTCP && (name == "" || name == port.Name)
			if matches && !slices.Contains(numbers, number) {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}

// only is 0 unless there is exactly one port.
func only(ports []uint16) uint16 {
	if len(ports) != 1 {
		return 0
	}
	return ports[0]
}
