package kubernetes

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
)

// failure is a pod that had targets when it failed.
type failure struct {
	pod *podInfo
	at  time.Time
}

// followFailures returns the targets of the pods that have failed, down. Otherwise a crash with no restart would look like
// scaling to zero. They go with their pod, or once its controller has a replacement running.
func (s *source) followFailures(pods []*podInfo) (targets []collector.Target) {
	now, running, failed := s.now(), map[string]*podInfo{}, map[string]failure{}
	var newcomers []*podInfo
	for _, pod := range pods {
		if pod.targets == nil {
			continue
		}
		if running[pod.name] = pod; s.running[pod.name] == nil && pod.controller != "" {
			newcomers = append(newcomers, pod)
		}
	}
	for _, pod := range pods {
		f, isKnown := s.failed[pod.name]
		if !isKnown {
			f = failure{s.running[pod.name], now}
		}
		if !pod.hasFailed || f.pod == nil || now.Sub(f.at) >= discovery.Linger {
			continue
		}
		if i := slices.IndexFunc(newcomers, func(other *podInfo) bool { return other.controller == pod.controller }); i >= 0 {
			newcomers = slices.Delete(newcomers, i, i+1)
			continue
		}
		failed[pod.name] = f
		for _, t := range f.pod.targets {
			t.Guard = discovery.Refusal("the pod has failed")
			targets = append(targets, t)
		}
	}
	s.running, s.failed = running, failed
	return targets
}
