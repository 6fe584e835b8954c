//go:build e2e

package drills

import (
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var queueFindings = []diagnosis.Code{diagnosis.Queueing, diagnosis.SlotLimited, diagnosis.KVCacheLimited}

// findingsFor has the findings of which one must go with an alert.
var findingsFor = map[string][]diagnosis.Code{
	"InferenceEngineStalled":     {diagnosis.NoProgress},
	"InferenceModelFailing":      {diagnosis.Failing},
	"InferenceEngineFailing":     {diagnosis.Failing},
	"InferenceEngineRestarting":  {diagnosis.Restarted},
	"InferenceKVCacheSaturated":  {diagnosis.KVCacheLimited},
	"InferenceQueueSlow":         queueFindings,
	"InferenceQueueNeverEmpty":   queueFindings,
	"InferenceMetricsUnreadable": {diagnosis.Down},
	"InferenceQueueDeep":         queueFindings,
	"InferenceQueueNotMoving":    queueFindings,
}

// The live view speaks sooner than the alerts, so it may name what passes. But it calls no engine stalled that they do not,
// and misses none of the trouble that they find.
func TestFindingsAgreeWithTheAlerts(t *testing.T) {
	for _, k := range kinds {
		for _, d := range k.drills(t) {
			// A scrape that gives up early is no failure to the live view, which waits for the answer.
			if slices.ContainsFunc(d.Servers, func(s server) bool { return s.isEver(busy, d.Minutes) }) {
				continue
			}
			t.Run(d.Situation, func(t *testing.T) {
				t.Parallel()
				wanted := findingsFor[d.Fires]
				for namespace, found := range d.watch(t) {
					fires := !slices.Contains(d.Cannot, namespace)
					if fires && wanted != nil && !slices.ContainsFunc(wanted, func(code diagnosis.Code) bool { return found[code] }) {
						t.Errorf("%s: %s fires, but the findings are %v", namespace, d.Fires, found)
					}
					if found[diagnosis.NoProgress] && d.Fires != "InferenceEngineStalled" && !slices.Contains(d.Also, "InferenceEngineStalled") {
						t.Errorf("%s: an engine is called stalled", namespace)
					}
				}
			})
		}
	}
}

func (s server) isEver(wanted state, minutes int) bool {
	for minute := range minutes {
		if s.conditionAt(minute).State == wanted {
			return true
		}
	}
	return false
}

// watch returns the findings that came up, by runtime for a drill of every runtime. It scrapes once a minute.
func (d drill) watch(t *testing.T) map[string]map[diagnosis.Code]bool {
	var servers []*liveServer
	var targets []collector.Target
	found, groupOf := map[string]map[diagnosis.Code]bool{}, map[string]string{}
	for _, s := range d.Servers {
		started := startServer(t, s)
		labels := model.LabelSet{}
		for name, value := range s.Labels {
			labels[model.LabelName(name)] = model.LabelValue(value)
		}
		servers = append(servers, started)
		targets = append(targets, collector.Target{Name: s.Name, URL: &url.URL{Scheme: "http", Host: started.address}, Labels: labels})
		if d.EveryRuntime {
			groupOf[s.Name] = s.Runtime
		}
		found[groupOf[s.Name]] = map[diagnosis.Code]bool{}
	}
	scraper := collector.New(nil, config.Scrape{}, nil)
	var now time.Time
	scraper.Configure(collector.Settings{Limits: config.Scrape{Timeout: 30 * time.Second}, Now: func() time.Time { return now }})
	defer scraper.Close()
	scraper.SetTargets(targets)

	for minute := -min(d.History, 6); minute <= min(d.Minutes, 30); minute++ {
		for _, s := range servers {
			s.live(t, minute)
		}
		now = time.Unix(1e9+60*int64(minute), 0)
		snapshot, err := scraper.Scrape(t.Context(), "")
		testbed.Must(t, err)
		for _, target := range live.NewReport(now, snapshot.Targets(), nil).Targets {
			for _, finding := range target.Findings {
				found[groupOf[target.Name]][finding.Code] = true
			}
		}
	}
	return found
}
