package kubernetes

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	ourPrefix        = "inference-exporter/"
	prometheusPrefix = "prometheus.io/"
)

// podInfo is all that is kept of a pod: its target, or why it has none.
type podInfo struct {
	name    string
	created time.Time
	target  collector.Target
	// At most one of these is set. They mean what the lists of a discovery.Result do.
	ineligible, invalid, warning string
}

func examine(pod *corev1.Pod, settings *config.Kubernetes, mappings *mapping.Set) *podInfo {
	info := &podInfo{name: pod.Namespace + "/" + pod.Name, created: pod.CreationTimestamp.Time}
	if pod.Status.Phase != corev1.PodRunning {
		info.ineligible = fmt.Sprintf("the pod's phase is %s", pod.Status.Phase)
		return info
	}
	if pod.Status.PodIP == "" {
		info.ineligible = "the pod has no IP"
		return info
	}
	port, err := choosePort(pod, eitherAnnotation(pod, "port"))
	if err != nil {
		info.invalid = fmt.Sprintf("%v; put the engine's port number in the annotation %sport", err, ourPrefix)
		return info
	}
	u, err := discovery.URL(eitherAnnotation(pod, "scheme"), net.JoinHostPort(pod.Status.PodIP, port), eitherAnnotation(pod, "path"))
	if err != nil {
		info.invalid = fmt.Sprintf("its annotations give no URL: %v", err)
		return info
	}
	if role := annotation(pod, "role"); role != "" && naming.Role(role) == "" {
		info.warning = fmt.Sprintf("the annotation %srole is %.20q; it must be frontend, prefill or decode", ourPrefix, role)
	}
	info.target = collector.Target{
		Name:        info.name,
		URL:         u,
		Labels:      targetLabels(pod, settings.PodLabels),
		Runtime:     annotation(pod, "runtime"),
		Incarnation: string(pod.UID),
		Flags:       flagsOf(pod, port, mappings),
		Node:        pod.Spec.NodeName,
		GPUs:        collector.GPUClaim{TimeSliced: slices.ContainsFunc(pod.Spec.Containers, asksForASharedGPU)},
		HTTPClient:  settings.EngineHTTPClient,
	}
	if !slices.Contains(settings.Namespaces, pod.Namespace) {
		info.target.Guard = discovery.Anonymous{Advice: fmt.Sprintf("The credentials were not sent, since anyone who can label a pod "+
			"would get them. If you trust all who create pods in %s, add that namespace to kubernetes.namespaces.", pod.Namespace)}
	}
	return info
}

// asksForASharedGPU knows the names that NVIDIA's device plugin gives to time-sliced GPUs, such as nvidia.com/gpu.shared.
func asksForASharedGPU(container corev1.Container) bool {
	for name := range container.Resources.Limits {
		if strings.HasPrefix(string(name), "nvidia.com/") && strings.HasSuffix(string(name), ".shared") {
			return true
		}
	}
	return false
}

func annotation(pod *corev1.Pod, key string) string {
	return strings.TrimSpace(pod.Annotations[ourPrefix+key])
}

func eitherAnnotation(pod *corev1.Pod, key string) string {
	return cmp.Or(annotation(pod, key), strings.TrimSpace(pod.Annotations[prometheusPrefix+key]))
}

// targetLabels lets an annotation win over a pod's label.
func targetLabels(pod *corev1.Pod, podLabels map[string]string) model.LabelSet {
	labels := model.LabelSet{}
	set := func(name, value string) {
		if name == naming.RoleLabel {
			value = naming.Role(value) // A pod that does all the work, such as llm-d's "both", has none.
		}
		if value != "" {
			labels[model.LabelName(name)] = model.LabelValue(value)
		}
	}
	for theirs, ours := range podLabels {
		set(ours, pod.Labels[theirs])
	}
	set(naming.NamespaceLabel, pod.Namespace)
	set(naming.PodLabel, pod.Name)
	set(naming.ModelLabel, annotation(pod, "model"))
	set(naming.RoleLabel, annotation(pod, "role"))
	return labels
}
