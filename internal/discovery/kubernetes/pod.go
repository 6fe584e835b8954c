package kubernetes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

const (
	ourPrefix        = "inference-exporter/"
	prometheusPrefix = "prometheus.io/"
)

// llmdRoleLabel is how llm-d and KServe tell a prefill pod from a decode pod.
const llmdRoleLabel = "llm-d.ai/role"

// podInfo is all that is kept of a pod: its targets, or why it has none.
type podInfo struct {
	name    string
	created time.Time
	// controller is the id of what replaces the pod, if anything does.
	controller types.UID
	// hasFailed says that it has crashed or was evicted, and that nobody is deleting it.
	hasFailed bool
	targets   []collector.Target
	// follower is set for a pod that holds GPUs for an engine in another.
	follower *discovery.Local
	// containers are the ids of those that run.
	containers []string
	// At most one of these is set. They mean what the lists of a discovery.Result do.
	ineligible, invalid, warning string
}

func examine(pod *corev1.Pod, settings *config.Kubernetes, mappings *mapping.Set) *podInfo {
	info := &podInfo{name: pod.Namespace + "/" + pod.Name, created: pod.CreationTimestamp.Time}
	if controller := metav1.GetControllerOf(pod); controller != nil {
		info.controller = controller.UID
	}
	if pod.Status.Phase != corev1.PodRunning {
		info.ineligible = fmt.Sprintf("the pod's phase is %s", pod.Status.Phase)
		info.hasFailed = pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil
		return info
	}
	if pod.Status.PodIP == "" {
		info.ineligible = "the pod has no IP"
		return info
	}
	for _, status := range pod.Status.ContainerStatuses {
		if id := idOf(status); id != "" {
			info.containers = append(info.containers, id)
		}
	}
	found := engines{pod, mappings.Launches(), containersOf(pod, mappings.Launches())}
	if started, in := found.follower(); started != nil {
		info.ineligible, info.follower = discovery.FollowerReason, holderOf(pod, in.Name, started.Model, settings)
		return info
	}
	servers, err := found.servers(eitherAnnotation(pod, "port"))
	if errors.Is(err, errNoEngine) {
		info.ineligible = err.Error()
		return info
	} else if err != nil {
		info.invalid = fmt.Sprintf("%v; put the engine's port number in the annotation %sport", err, ourPrefix)
		return info
	}
	if info.targets, err = targetsOf(pod, servers, settings); err != nil {
		info.invalid = fmt.Sprintf("no URL can be built from its annotations: %v", err)
	} else if role := annotation(pod, "role"); role != "" && naming.Role(role) == "" {
		info.warning = fmt.Sprintf("the annotation %srole is %.20q; it must be frontend, prefill or decode", ourPrefix, role)
	}
	return info
}

// baseTarget has what does not depend on the pod's launch.
func baseTarget(pod *corev1.Pod, settings *config.Kubernetes) collector.Target {
	t := collector.Target{
		Name:        pod.Namespace + "/" + pod.Name,
		Labels:      targetLabels(pod, settings.PodLabels),
		Runtime:     annotation(pod, "runtime"),
		Incarnation: string(pod.UID),
		Node:        pod.Spec.NodeName,
		GPUs:        collector.GPUClaim{TimeSliced: slices.ContainsFunc(pod.Spec.Containers, asksForASharedGPU)},
		HTTPClient:  settings.EngineHTTPClient,
	}
	if !slices.Contains(settings.Namespaces, pod.Namespace) {
		t.Guard = discovery.Anonymous{Advice: fmt.Sprintf("The credentials were not sent, since anyone who can label a pod "+
			"would get them. If you trust all who create pods in %s, add that namespace to kubernetes.namespaces.", pod.Namespace)}
	}
	return t
}

// targetsOf gives the pod's name to its first server, and NAME:PORT to the others.
func targetsOf(pod *corev1.Pod, servers []launch.Server, settings *config.Kubernetes) (targets []collector.Target, err error) {
	given := discovery.Overrides{Scheme: eitherAnnotation(pod, "scheme"), Path: eitherAnnotation(pod, "path")}
	for i, s := range servers {
		t := baseTarget(pod, settings)
		if t.URL, err = discovery.URLOf(s.Endpoint, discovery.JoinPort(pod.Status.PodIP, s.Port()), given); err != nil {
			return nil, err
		}
		if t.Flags, t.Role, t.OtherPorts = s.Flags, s.Role, s.Ports[1:]; i > 0 {
			t.Name += fmt.Sprint(":", s.Port())
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// holderOf returns nil if the model is not known.
func holderOf(pod *corev1.Pod, containerName, modelName string, settings *config.Kubernetes) *discovery.Local {
	holder, isKnown := discovery.Local{Target: baseTarget(pod, settings)}.AsHolder(modelName)
	if !isKnown {
		return nil
	}
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName {
			holder.Container = idOf(status)
		}
	}
	return &holder
}

// idOf takes off the runtime's name, as in containerd://ID.
func idOf(status corev1.ContainerStatus) string {
	_, id, _ := strings.Cut(status.ContainerID, "://")
	return id
}

// asksForGPUs knows the resources of most vendors, such as nvidia.com/gpu and nvidia.com/mig-1g.10gb.
func asksForGPUs(container corev1.Container) bool {
	for name := range container.Resources.Limits {
		if strings.HasPrefix(string(name), "nvidia.com/") || strings.HasSuffix(string(name), "/gpu") {
			return true
		}
	}
	return false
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
	set(naming.RoleLabel, pod.Labels[llmdRoleLabel])
	for theirs, ours := range podLabels {
		set(ours, pod.Labels[theirs])
	}
	set(naming.NamespaceLabel, pod.Namespace)
	set(naming.PodLabel, pod.Name)
	set(naming.ModelLabel, annotation(pod, "model"))
	set(naming.RoleLabel, annotation(pod, "role"))
	return labels
}
