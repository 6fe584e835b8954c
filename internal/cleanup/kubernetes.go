package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/kube"
)

var resourceOf = map[role]string{rolePod: "pods", roleService: "services", roleConfigMap: "configmaps"}

// kubernetes is one node's share of a namespace. Only report mode may leave either unset.
type kubernetes struct {
	settings      *config.CleanupKubernetes
	workloadLabel string
	// The first list sets these, so that a config meant for a pod can be checked outside the cluster.
	client   *kube.Client
	nodeName string
}

func newKubernetes(settings *config.CleanupKubernetes, labelPrefix string) (*kubernetes, error) {
	return &kubernetes{settings: settings, workloadLabel: labelPrefix + "workload"}, cmp.Or(kube.CheckNode(settings.Node), kube.Check(settings.Kubeconfig))
}

func (k *kubernetes) node() string { return k.nodeName }

func (k *kubernetes) close() {
	if k.client != nil {
		k.client.Close()
	}
}

func (k *kubernetes) list(ctx context.Context) (parts []part, err error) {
	if k.client == nil {
		if k.nodeName, err = kube.NodeName(k.settings.Node); err != nil {
			return nil, err
		}
		if k.client, err = kube.New(k.settings.Kubeconfig); err != nil {
			return nil, err
		}
	}
	var services corev1.ServiceList
	if err := k.read(ctx, roleService, k.workloadLabel, &services); err != nil {
		return nil, err
	}
	for _, service := range services.Items {
		parts = append(parts, k.part(roleService, service.ObjectMeta))
	}
	var configMaps corev1.ConfigMapList
	if err := k.read(ctx, roleConfigMap, k.workloadLabel, &configMaps); err != nil {
		return nil, err
	}
	for _, configMap := range configMaps.Items {
		parts = append(parts, k.part(roleConfigMap, configMap.ObjectMeta))
	}
	// Pods come last and from every node, so that any pod that needs the others is seen.
	var pods corev1.PodList
	if err := k.read(ctx, rolePod, k.workloadLabel, &pods); err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		p := k.part(rolePod, pod.ObjectMeta)
		p.exited = pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		p.shared = k.nodeName == ""
		p.foreign = !p.shared && pod.Spec.NodeName != k.nodeName
		parts = append(parts, p)
	}
	return parts, nil
}

func (k *kubernetes) part(r role, object metav1.ObjectMeta) part {
	return part{
		id: string(object.UID), name: object.Name, role: r, created: object.CreationTimestamp.Time,
		workload: object.Labels[k.workloadLabel], workloadType: object.Labels[typeLabel],
		terminating: object.DeletionTimestamp != nil, shared: true,
	}
}

// read sets no resource version and no limit, which asks for a list that is current and whole.
func (k *kubernetes) read(ctx context.Context, r role, selector string, into interface {
	runtime.Object
	metav1.ListInterface
},
) error {
	err := k.client.Query(resourceOf[r], k.settings.Namespace, metav1.ListOptions{LabelSelector: selector}).Do(ctx).Into(into)
	switch {
	case err != nil:
		return fmt.Errorf("listing %s: %w", resourceOf[r], kube.Explain(err))
	case into.GetResourceVersion() == "" || into.GetContinue() != "":
		return fmt.Errorf("listing %s: the reply is not a whole list", resourceOf[r])
	}
	return nil
}

func (k *kubernetes) remove(ctx context.Context, w workload) error {
	pods, others := w.without(func(p part) bool { return p.role != rolePod }), w.without(func(p part) bool { return p.role == rolePod })
	if err := k.discard(ctx, pods); err != nil || len(others) == 0 {
		return err
	}
	// The pod may have been replaced since the last look, and its successor would need the rest.
	var remaining corev1.PodList
	if err := k.read(ctx, rolePod, k.workloadLabel+"="+w[0].workload, &remaining); err != nil {
		return err
	}
	if slices.ContainsFunc(remaining.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil || pod.Spec.NodeName != k.nodeName
	}) {
		return nil
	}
	return k.discard(ctx, others)
}

func (k *kubernetes) discard(ctx context.Context, w workload) error {
	for _, p := range w {
		err := k.client.Delete().Namespace(k.settings.Namespace).Resource(resourceOf[p.role]).Name(p.name).
			Body(&metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(p.id)}).Do(ctx).Error()
		// A conflict says that the name now has another UID: the one we meant is gone.
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting %s/%s: %w", resourceOf[p.role], p.name, kube.Explain(err))
		}
	}
	return nil
}
