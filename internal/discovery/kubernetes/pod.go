package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
)

const (
	ourPrefix        = "inference-exporter/"
	prometheusPrefix = "prometheus.io/"
)

// finding is all that is kept of a pod: its target, or why it has none.
type finding struct {
	target  collector.Target
	created time.Time
	// skipped is empty for a target.
	skipped string
	// mistake tells a pod that someone must mend from one that only does not run.
	mistake bool
}

func podName(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func examine(pod *corev1.Pod) finding {
	if pod.Status.Phase != corev1.PodRunning {
		return finding{skipped: fmt.Sprintf("the pod's phase is %s", pod.Status.Phase)}
	}
	if pod.Status.PodIP == "" {
		return finding{skipped: "the pod has no IP"}
	}
	t, err := podTarget(pod)
	if err != nil {
		return finding{skipped: err.Error(), mistake: true}
	}
	return finding{target: t, created: pod.CreationTimestamp.Time}
}

func podTarget(pod *corev1.Pod) (collector.Target, error) {
	annotation := func(name string) string { return strings.TrimSpace(pod.Annotations[name]) }
	either := func(key string) string { return cmp.Or(annotation(ourPrefix+key), annotation(prometheusPrefix+key)) }

	port, err := choosePort(pod, either("port"))
	if err != nil {
		return collector.Target{}, err
	}
	u, err := discovery.URL(either("scheme"), net.JoinHostPort(pod.Status.PodIP, port), either("path"))
	if err != nil {
		return collector.Target{}, fmt.Errorf("its annotations give no URL: %w", err)
	}
	labels := model.LabelSet{"namespace": model.LabelValue(pod.Namespace), "pod": model.LabelValue(pod.Name)}
	if name := annotation(ourPrefix + "model"); name != "" {
		labels["model_name"] = model.LabelValue(name)
	}
	return collector.Target{
		Name: podName(pod), URL: u, Labels: labels, Runtime: annotation(ourPrefix + "runtime"), Incarnation: string(pod.UID),
	}, nil
}

// choosePort takes an annotation's number or port name or, if that is empty, the pod's only TCP port.
func choosePort(pod *corev1.Pod, annotated string) (string, error) {
	if number, err := strconv.Atoi(annotated); err == nil {
		return strconv.Itoa(number), nil
	}
	var ports []string
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			number := strconv.Itoa(int(port.ContainerPort))
			if port.Protocol == corev1.ProtocolTCP && (annotated == "" || annotated == port.Name) && !slices.Contains(ports, number) {
				ports = append(ports, number)
			}
		}
	}
	const advice = "; put the engine's port number in the annotation " + ourPrefix + "port"
	switch {
	case len(ports) == 1:
		return ports[0], nil
	case len(ports) > 1:
		return "", fmt.Errorf("the pod declares the ports %s"+advice, strings.Join(ports, ", "))
	case annotated != "":
		return "", fmt.Errorf("the pod declares no TCP port named %.20q"+advice, annotated)
	default:
		return "", errors.New("the pod declares no TCP port" + advice)
	}
}
