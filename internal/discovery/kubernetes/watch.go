package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// watchTime is when the server is asked to end each watch. Its doing so tells a quiet cluster from a dead server,
	// which client-go's Reflector cannot.
	watchTime = 30 * time.Second
	// requestTimeout bounds a list, and a watch that the server fails to end.
	requestTimeout = watchTime + 10*time.Second
)

// errInterrupted is a watch that cannot be resumed. That is routine, and the next list tells if more is wrong.
var errInterrupted = errors.New("the watch was interrupted")

// watcher follows the pods of one namespace, or of all.
type watcher struct {
	source    *source
	namespace string
	// version is the resource version up to which the pods are known.
	version string

	// These are guarded by the source's mu. pods is nil until they have been listed.
	pods      map[string]*podInfo
	confirmed time.Time
	// mappings are those that the current list and watch are read with, and interrupt ends these.
	mappings  *mapping.Set
	interrupt context.CancelCauseFunc
}

// follow lists the pods, and then watches them for as long as it can.
func (w *watcher) follow(ctx context.Context, connected, hint func()) error {
	node, err := kube.NodeName(w.source.settings.Node)
	if err != nil {
		return discovery.Permanent(err)
	}
	selectors := metav1.ListOptions{LabelSelector: w.source.settings.Selector}
	if node != "" {
		selectors.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", node).String()
	}
	client, err := w.source.connect()
	if err != nil {
		return discovery.Permanent(err)
	}
	defer client.Close()

	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	mappings := w.source.mappings()
	w.source.mu.Lock()
	w.mappings, w.interrupt = mappings, interrupt
	w.source.mu.Unlock()

	err = w.list(ctx, client, selectors)
	for err == nil {
		w.confirm()
		hint()
		err = w.watch(ctx, client, selectors, connected, hint)
	}
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	return w.explain(err)
}

// list asks for the server's cache, because one exporter on each node must not have etcd read every pod.
// Another replica's cache may lag, so a relist asks for nothing older than what is already known.
func (w *watcher) list(ctx context.Context, client *kube.Client, selectors metav1.ListOptions) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	cached := selectors
	cached.ResourceVersion = "0"
	if w.version != "" {
		cached.ResourceVersion, cached.ResourceVersionMatch = w.version, metav1.ResourceVersionMatchNotOlderThan
	}
	var list corev1.PodList
	err := client.Query("pods", w.namespace, cached).MaxRetries(0).Do(ctx).Into(&list)
	if lacksVersion(err) {
		err = client.Query("pods", w.namespace, selectors).Do(ctx).Into(&list) // With no version, the list is the newest.
	}
	if err != nil {
		return err
	}
	if list.ResourceVersion == "" {
		return errors.New("the reply is not a list of pods")
	}
	w.version = list.ResourceVersion
	w.replacePods(list.Items)
	return nil
}

// lacksVersion says that the server's cache is behind, or that etcd was restored and will never reach the version.
func lacksVersion(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
}

// watch returns nil if the watch ran its course, so that the next can go on from there.
func (w *watcher) watch(ctx context.Context, client *kube.Client, options metav1.ListOptions, connected, hint func()) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options.Watch, options.AllowWatchBookmarks = true, true
	options.ResourceVersion, options.TimeoutSeconds = w.version, new(int64(watchTime/time.Second))
	stream, err := client.Query("pods", w.namespace, options).Watch(ctx)
	if err != nil {
		return err
	}
	defer stream.Stop()
	started, refused := time.Now(), false
	connected()
	for event := range stream.ResultChan() {
		pod, isPod := event.Object.(*corev1.Pod)
		if !isPod { // The server sends an error, such as that the version is too old.
			refused = true
			break
		}
		w.version = pod.ResourceVersion
		if event.Type != watch.Bookmark {
			w.updatePod(pod, event.Type == watch.Deleted)
		}
		w.confirm()
		hint()
	}
	// The library reports a lost connection as a watch that ends early.
	endedEarly := time.Since(started) < watchTime/2
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case refused || endedEarly:
		return errInterrupted
	}
	return nil
}

func (w *watcher) replacePods(pods []corev1.Pod) {
	infos := make(map[string]*podInfo, len(pods))
	for i := range pods {
		info := examine(&pods[i], w.source.settings, w.mappings)
		infos[info.name] = info
	}
	w.source.mu.Lock()
	defer w.source.mu.Unlock()
	w.pods, w.source.found = infos, nil
}

func (w *watcher) updatePod(pod *corev1.Pod, deleted bool) {
	info := examine(pod, w.source.settings, w.mappings)
	w.source.mu.Lock()
	defer w.source.mu.Unlock()
	switch {
	case deleted:
		delete(w.pods, info.name)
		w.source.found = nil
	case !reflect.DeepEqual(w.pods[info.name], info):
		w.pods[info.name] = info
		w.source.found = nil
	}
}

func (w *watcher) confirm() {
	w.source.mu.Lock()
	defer w.source.mu.Unlock()
	w.confirmed = time.Now()
}

func (w *watcher) explain(err error) error {
	switch {
	case errors.Is(err, errInterrupted):
		return nil
	case apierrors.IsUnauthorized(err):
		return discovery.Permanent(kube.Explain(err))
	case apierrors.IsForbidden(err) && w.namespace == metav1.NamespaceAll:
		return discovery.Permanent(errors.New("forbidden (403); grant list and watch on pods with a ClusterRole, or set kubernetes.namespaces"))
	case apierrors.IsForbidden(err):
		// This is not Permanent, so that the other namespaces are still waited for.
		return fmt.Errorf("forbidden (403); grant list and watch on pods in namespace %s", w.namespace)
	default:
		return kube.Explain(err)
	}
}
