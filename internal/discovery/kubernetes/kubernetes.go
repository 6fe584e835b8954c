// Package kubernetes finds targets among the pods of a cluster.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const debounce = 100 * time.Millisecond

// source keeps the pods that its watchers report. A refresh reads those, and asks the API server nothing.
type source struct {
	settings *config.Kubernetes
	connect  func() (*kube.Client, error)
	mappings func() *mapping.Set
	now      func() time.Time
	watchers []*watcher

	// mu guards what the watchers know, too.
	mu sync.Mutex
	// found is nil if a pod has changed since it was made.
	found *discovery.Result
	// running are the pods that had targets when it was made, and failed those that have failed since they had. Both are by name.
	running map[string]*podInfo
	failed  map[string]failure
}

// New checks the settings, and returns the module that follows the pods. What only a pod has is looked for once it runs.
func New(settings *config.Kubernetes, env discovery.Env) (*discovery.Module, error) {
	if err := check(settings); err != nil {
		return nil, err
	}
	return newModule(settings, env, func() (*kube.Client, error) { return kube.New(settings.Kubeconfig) }), nil
}

func check(settings *config.Kubernetes) error {
	selector, err := labels.Parse(settings.Selector)
	if err != nil {
		return fmt.Errorf("selector %q is not a label selector such as app=llm: %w", settings.Selector, err)
	}
	if selector.Empty() && len(settings.Namespaces) == 0 {
		return errors.New("set selector or namespaces; without either, the exporter would send requests to pods of every kind")
	}
	for _, namespace := range settings.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("namespaces: %q is not a namespace's name; write a list such as [serving, staging]", namespace)
		}
	}
	for podLabel := range settings.PodLabels {
		if len(validation.IsQualifiedName(podLabel)) > 0 {
			return fmt.Errorf("pod_labels: no pod can have a label named %q", podLabel)
		}
	}
	if err := kube.CheckNode(settings.Node); err != nil {
		return err
	}
	return kube.Check(settings.Kubeconfig)
}

func newModule(settings *config.Kubernetes, env discovery.Env, connect func() (*kube.Client, error)) *discovery.Module {
	s := &source{settings: settings, connect: connect, mappings: env.Mappings, now: env.Now}
	namespaces := slices.Compact(slices.Sorted(slices.Values(settings.Namespaces)))
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	schedule := module.Schedule{Interval: watchTime, Debounce: debounce}
	for _, namespace := range namespaces {
		w := &watcher{source: s, namespace: namespace}
		s.watchers = append(s.watchers, w)
		schedule.Watches = append(schedule.Watches, module.Watch{
			Name:     "pods in " + cmp.Or(namespace, "all namespaces"),
			Follow:   w.follow,
			Retry:    backoff.Backoff{Min: 500 * time.Millisecond, Max: 15 * time.Second},
			Required: true,
		})
	}
	return discovery.NewModule(discovery.Source{Name: "kubernetes", Schedule: schedule, Refresh: s.refresh}, env)
}

// refresh makes the result as old as its stalest namespace.
func (s *source) refresh(context.Context) (*discovery.Result, error) {
	mappings := s.mappings()
	s.mu.Lock()
	defer s.mu.Unlock()
	listed, oldest := 0, time.Now()
	for _, w := range s.watchers {
		// No command line is kept, so other rules for flags need another list.
		if w.mappings != nil && w.mappings != mappings {
			w.interrupt(errInterrupted)
		}
		if w.pods != nil {
			listed++
		}
		if w.confirmed.Before(oldest) {
			oldest = w.confirmed
		}
	}
	if listed == 0 {
		return nil, nil
	}
	if s.found == nil || len(s.failed) > 0 {
		s.found = s.combine()
	}
	result := *s.found
	result.AsOf, result.Partial = oldest, listed < len(s.watchers)
	return &result, nil
}

func (s *source) combine() *discovery.Result {
	var pods []*podInfo
	for _, w := range s.watchers {
		for _, pod := range w.pods {
			pods = append(pods, pod)
		}
	}
	// The newest pod goes first, because it has the address if an older one still claims it.
	slices.SortFunc(pods, func(a, b *podInfo) int {
		return cmp.Or(b.created.Compare(a.created), strings.Compare(a.name, b.name))
	})
	result := &discovery.Result{}
	for _, pod := range pods {
		switch {
		case pod.ineligible != "":
			result.Ineligible = append(result.Ineligible, module.Note{Name: pod.name, Reason: pod.ineligible})
		case pod.invalid != "":
			result.Invalid = append(result.Invalid, module.Note{Name: pod.name, Reason: pod.invalid})
		default:
			result.Targets = append(result.Targets, pod.targets...)
		}
		if pod.follower != nil {
			result.Holders = append(result.Holders, *pod.follower)
		}
		result.Covered = append(result.Covered, pod.containers...)
		if pod.warning != "" {
			result.Warnings = append(result.Warnings, module.Note{Name: pod.name, Reason: pod.warning})
		}
	}
	result.Targets = append(result.Targets, s.followFailures(pods)...)
	result.Summary = fmt.Sprintf("Pods selected: %d. Targets: %d.", len(pods), len(result.Targets))
	return result
}
