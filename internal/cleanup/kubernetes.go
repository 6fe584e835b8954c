package cleanup

import (
	"context"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
)

// apiResources are the names of the components in the API's paths.
var apiResources = map[component]string{pod: "pods", service: "services", configMap: "configmaps"}

// kubernetesPlatform is one node's share of a namespace. Only report mode may leave either unset.
type kubernetesPlatform struct {
	settings      *config.CleanupKubernetes
	workloadLabel string
	thisHost      func() discovery.Host
	// The first list sets these, so that a config meant for a pod can be checked outside the cluster.
	client   *kube.Client
	nodeName string
	// nodeIP is what the node's pods give as their host's address. Reading the Node itself would need more rights.
	nodeIP netip.Addr
}

func newKubernetes(settings *config.CleanupKubernetes, labelPrefix string) (*kubernetesPlatform, error) {
	if err := kube.CheckNode(settings.Node); err != nil {
		return nil, err
	}
	if err := kube.Check(settings.Kubeconfig); err != nil {
		return nil, err
	}
	return &kubernetesPlatform{settings: settings, workloadLabel: labelPrefix + "workload", thisHost: discovery.ThisHost}, nil
}

// machine takes the exporter to be on the node's network if it has the node's name or address. Any other pod has its own.
func (k *kubernetesPlatform) machine(context.Context) (machine, error) {
	cleaned, host := machine{name: k.nodeName, isNode: true}, k.thisHost()
	if sameHostName(host.Name, k.nodeName) || host.Has(k.nodeIP) {
		cleaned.host = &host
	}
	return cleaned, nil
}

func (k *kubernetesPlatform) close() {
	if k.client != nil {
		k.client.Close()
	}
}

func (k *kubernetesPlatform) list(ctx context.Context) (resources []resource, err error) {
	if k.client == nil {
		if k.nodeName, err = kube.NodeName(k.settings.Node); err != nil {
			return nil, err
		}
		if k.client, err = kube.New(k.settings.Kubeconfig); err != nil {
			return nil, err
		}
	}
	var services corev1.ServiceList
	if err := k.read(ctx, service, k.workloadLabel, &services); err != nil {
		return nil, err
	}
	for _, item := range services.Items {
		resources = append(resources, k.newResource(service, item.ObjectMeta))
	}
	var configMaps corev1.ConfigMapList
	if err := k.read(ctx, configMap, k.workloadLabel, &configMaps); err != nil {
		return nil, err
	}
	for _, item := range configMaps.Items {
		resources = append(resources, k.newResource(configMap, item.ObjectMeta))
	}
	// Pods come last and from every node, so that any pod that needs the others is seen.
	var pods corev1.PodList
	if err := k.read(ctx, pod, k.workloadLabel, &pods); err != nil {
		return nil, err
	}
	for _, item := range pods.Items {
		r := k.newResource(pod, item.ObjectMeta)
		r.exited = item.Status.Phase == corev1.PodSucceeded || item.Status.Phase == corev1.PodFailed
		if k.nodeName != "" {
			r.shared, r.onOtherNode = false, item.Spec.NodeName != k.nodeName
			if ip, err := netip.ParseAddr(item.Status.HostIP); err == nil && !r.onOtherNode {
				k.nodeIP = ip
			}
		}
		resources = append(resources, r)
	}
	return resources, nil
}

func (k *kubernetesPlatform) newResource(c component, object metav1.ObjectMeta) resource {
	workload := object.Labels[k.workloadLabel]
	isGPUStacks := isNamedAfter(workload, object.Name, c) || isNamedAfter(hashedName(workload), object.Name, c)
	return resource{
		id:           string(object.UID),
		name:         object.Name,
		workload:     workload,
		workloadType: object.Labels[typeLabel],
		component:    c,
		created:      object.CreationTimestamp.Time,
		terminating:  object.DeletionTimestamp != nil,
		lookalike:    !isGPUStacks,
		shared:       true,
	}
}

type objectList interface {
	runtime.Object
	metav1.ListInterface
}

// read sets no resource version and no limit, which asks for a list that is current and whole.
func (k *kubernetesPlatform) read(ctx context.Context, c component, selector string, into objectList) error {
	err := k.client.Query(apiResources[c], k.settings.Namespace, metav1.ListOptions{LabelSelector: selector}).Do(ctx).Into(into)
	switch {
	case err != nil:
		return fmt.Errorf("listing %s: %w", apiResources[c], kube.Explain(err))
	case into.GetResourceVersion() == "" || into.GetContinue() != "":
		return fmt.Errorf("listing %s: the reply is not a complete list", apiResources[c])
	}
	return nil
}

func (k *kubernetesPlatform) remove(ctx context.Context, w workload) error {
	if err := k.removeEach(ctx, w.only(is(pod))); err != nil {
		return err
	}
	others := w.only(is(service, configMap))
	if len(others) == 0 {
		return nil
	}
	// The pod may have been replaced since the recheck, and its successor would need the rest.
	var remaining corev1.PodList
	if err := k.read(ctx, pod, k.workloadLabel+"="+w.name(), &remaining); err != nil {
		return err
	}
	for _, item := range remaining.Items {
		isOursAndLeaving := item.Spec.NodeName == k.nodeName && item.DeletionTimestamp != nil
		if !isOursAndLeaving {
			return nil
		}
	}
	return k.removeEach(ctx, others)
}

func (k *kubernetesPlatform) removeEach(ctx context.Context, w workload) error {
	for _, r := range w {
		err := k.client.Delete().Namespace(k.settings.Namespace).Resource(apiResources[r.component]).Name(r.name).
			Body(&metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(r.id)}).Do(ctx).Error()
		// A conflict says that the name now has another UID: the one we meant is gone.
		isAlreadyGone := apierrors.IsNotFound(err) || apierrors.IsConflict(err)
		if err != nil && !isAlreadyGone {
			return fmt.Errorf("deleting %s/%s: %w", apiResources[r.component], r.name, kube.Explain(err))
		}
	}
	return nil
}
