package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/kube"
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
	source    *Source
	client    *kube.Client
	namespace string
	selectors metav1.ListOptions
	// version is the resource version up to which the pods are known.
	version string
}

func (w *watcher) run(ctx context.Context) {
	pause := backoff.Backoff{Min: 500 * time.Millisecond, Max: 15 * time.Second}
	for {
		err := w.list(ctx)
		for err == nil {
			if err = w.watch(ctx); err == nil {
				pause.Reset()
			}
		}
		if ctx.Err() == nil && !errors.Is(err, errInterrupted) {
			w.source.failed(w.namespace, w.explain(err))
		}
		if !pause.Wait(ctx) {
			return
		}
	}
}

func (w *watcher) list(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := w.selectors
	options.ResourceVersion = "0" // From the server's cache: one exporter per node must not have etcd read every pod.
	var list corev1.PodList
	if err := w.client.Query("pods", w.namespace, options).Do(ctx).Into(&list); err != nil {
		return err
	}
	if list.ResourceVersion == "" {
		return errors.New("the reply is not a list of pods")
	}
	w.version = list.ResourceVersion
	w.source.listed(w.namespace, list.Items)
	w.source.confirm(w.namespace)
	return nil
}

// watch returns nil if the watch ran its course, so that the next can go on from there.
func (w *watcher) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := w.selectors
	options.Watch, options.AllowWatchBookmarks = true, true
	options.ResourceVersion, options.TimeoutSeconds = w.version, new(int64(watchTime/time.Second))
	stream, err := w.client.Query("pods", w.namespace, options).Watch(ctx)
	if err != nil {
		return err
	}
	defer stream.Stop()
	started := time.Now()
	w.source.watching(w.namespace)
	for event := range stream.ResultChan() {
		pod, isPod := event.Object.(*corev1.Pod)
		if !isPod {
			return cmp.Or(ctx.Err(), errInterrupted)
		}
		w.version = pod.ResourceVersion
		if event.Type != watch.Bookmark {
			w.source.changed(w.namespace, pod, event.Type == watch.Deleted)
		}
		w.source.confirm(w.namespace)
	}
	// The library reports a lost connection as a watch that ends early.
	if time.Since(started) < watchTime/2 || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), errInterrupted)
	}
	w.source.confirm(w.namespace)
	return nil
}

func (w *watcher) explain(err error) error {
	switch {
	case !apierrors.IsForbidden(err):
		return kube.Explain(err)
	case w.namespace == "":
		return errors.New("forbidden (403); grant list and watch on pods with a ClusterRole, or set kubernetes.namespaces")
	default:
		return fmt.Errorf("forbidden (403); grant list and watch on pods in namespace %s", w.namespace)
	}
}
