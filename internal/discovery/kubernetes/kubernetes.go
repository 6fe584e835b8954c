// Package kubernetes finds targets among the pods of a cluster.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/kube"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// batchTime gathers a burst of pod events into one new list of targets.
const batchTime = 200 * time.Millisecond

// Source is the module that follows the pods.
type Source struct {
	settings config.Kubernetes
	set      *discovery.Set
	logger   *slog.Logger
	dirty    chan struct{}

	mu sync.Mutex
	// scopes has a fixed key for each namespace, or the empty one for all.
	scopes map[string]*scope
}

// scope is what one watcher knows.
type scope struct {
	// pods is nil until they have been listed.
	pods      map[string]finding
	confirmed time.Time
	problem   string
}

// New checks the settings and returns the module. What only a pod has, Run looks for.
func New(settings config.Kubernetes, set *discovery.Set, logger *slog.Logger) (*Source, error) {
	selector, err := labels.Parse(settings.Selector)
	if err != nil {
		return nil, fmt.Errorf("selector %q is not a label selector such as app=llm: %w", settings.Selector, err)
	}
	if selector.Empty() && len(settings.Namespaces) == 0 {
		return nil, errors.New("set selector or namespaces; without either, pods of every kind would be sent requests")
	}
	s := &Source{settings: settings, set: set, logger: logger, dirty: make(chan struct{}, 1), scopes: map[string]*scope{}}
	for _, namespace := range settings.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("namespaces: %q is not a namespace's name; write a list such as [serving, staging]", namespace)
		}
		s.scopes[namespace] = &scope{}
	}
	if len(s.scopes) == 0 {
		s.scopes[metav1.NamespaceAll] = &scope{}
	}
	return s, cmp.Or(kube.CheckNode(settings.Node), kube.Check(settings.Kubeconfig))
}

// Name implements module.Module.
func (*Source) Name() string { return "kubernetes" }

// Collectors implements module.Module.
func (*Source) Collectors() []prometheus.Collector { return nil }

// Routes implements module.Module.
func (*Source) Routes() []module.Route { return nil }

// Run implements module.Module.
func (s *Source) Run(ctx context.Context) error {
	node, nodeErr := kube.NodeName(s.settings.Node)
	client, clientErr := kube.New(s.settings.Kubeconfig)
	if err := cmp.Or(nodeErr, clientErr); err != nil {
		s.set.Failed(discovery.Kubernetes)
		return err
	}
	defer client.Close()
	s.follow(ctx, client, node)
	return nil
}

func (s *Source) follow(ctx context.Context, client *kube.Client, node string) {
	selectors := metav1.ListOptions{LabelSelector: s.settings.Selector}
	if node != "" {
		selectors.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", node).String()
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for namespace := range s.scopes {
		w := &watcher{source: s, client: client, namespace: namespace, selectors: selectors}
		watchers.Go(func() { w.run(ctx) })
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.dirty:
		}
		if backoff.Sleep(ctx, batchTime) {
			s.set.Replace(discovery.Kubernetes, s.targets())
		}
	}
}

// targets puts the newest pod first, because it has the address if an older one still claims it.
func (s *Source) targets() []collector.Target {
	var found []*finding
	s.mu.Lock()
	for _, scope := range s.scopes {
		for _, pod := range scope.pods {
			if pod.skipped == "" {
				found = append(found, &pod)
			}
		}
	}
	s.mu.Unlock()
	slices.SortFunc(found, func(a, b *finding) int {
		return cmp.Or(b.created.Compare(a.created), strings.Compare(a.target.Name, b.target.Name))
	})
	targets := make([]collector.Target, len(found))
	for i, pod := range found {
		targets[i] = pod.target
		targets[i].HTTPClient = s.settings.EngineHTTPClient
	}
	return targets
}

func (s *Source) listed(namespace string, pods []corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope := s.scopes[namespace]
	found := make(map[string]finding, len(pods))
	for i := range pods {
		name := podName(&pods[i])
		found[name] = s.reexamine(&pods[i], scope.pods[name])
	}
	scope.pods = found
	s.markDirty()
}

func (s *Source) changed(namespace string, pod *corev1.Pod, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pods, name := s.scopes[namespace].pods, podName(pod)
	before := pods[name]
	if deleted {
		delete(pods, name)
	} else {
		pods[name] = s.reexamine(pod, before)
	}
	if !reflect.DeepEqual(before.target, pods[name].target) {
		s.markDirty()
	}
}

func (s *Source) reexamine(pod *corev1.Pod, before finding) finding {
	found := examine(pod)
	if found.mistake && found.skipped != before.skipped {
		s.logger.Warn("Pod cannot be scraped", "pod", podName(pod), "reason", found.skipped)
	}
	return found
}

func (s *Source) markDirty() {
	select {
	case s.dirty <- struct{}{}:
	default:
	}
}

// confirm makes the source as old as its stalest namespace.
func (s *Source) confirm(namespace string) {
	oldest := time.Now()
	s.mu.Lock()
	s.scopes[namespace].confirmed = oldest
	for _, scope := range s.scopes {
		if scope.confirmed.Before(oldest) {
			oldest = scope.confirmed
		}
	}
	s.mu.Unlock()
	s.set.Confirm(discovery.Kubernetes, oldest)
}

func (s *Source) failed(namespace string, err error) {
	s.set.Failed(discovery.Kubernetes)
	s.mu.Lock()
	defer s.mu.Unlock()
	scope := s.scopes[namespace]
	if scope.problem != err.Error() {
		s.logger.Warn("Cannot watch pods; the known ones stay targets while this is retried", "namespace", namespace, "err", err)
	}
	scope.problem = err.Error()
}

func (s *Source) watching(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if scope := s.scopes[namespace]; scope.problem != "" {
		s.logger.Info("Watching pods again", "namespace", namespace)
		scope.problem = ""
	}
}

// Status implements module.Module.
func (s *Source) Status() module.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := module.Status{State: module.OK}
	var skipped []module.Skipped
	problems, pods := map[string]bool{}, 0
	for _, scope := range s.scopes {
		if scope.pods == nil {
			status.State = module.Waiting
		}
		if scope.problem != "" {
			problems[scope.problem] = true
		}
		pods += len(scope.pods)
		for name, pod := range scope.pods {
			if pod.skipped != "" {
				skipped = append(skipped, module.Skipped{Name: name, Reason: pod.skipped})
			}
		}
	}
	status.Summary = fmt.Sprintf("Pods selected: %d. Targets: %d.", pods, pods-len(skipped))
	if status.State == module.Waiting && pods == 0 {
		status.Summary = "The pods have not been listed yet."
	}
	if len(problems) > 0 {
		status.State, status.Error = module.Failing, strings.Join(slices.Sorted(maps.Keys(problems)), ". ")
	}
	status.Skipped = s.set.Skipped(discovery.Kubernetes, skipped)
	return status
}
