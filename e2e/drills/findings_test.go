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
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var queueFindings = []live.Code{live.Queueing, live.SlotLimited, live.KVCacheLimited}

// findingsFor has the findings of which one must go with an alert.
var findingsFor = map[string][]live.Code{
	"InferenceEngineStalled":    {live.NoProgress},
	"InferenceModelFailing":     {live.Failing},
	"InferenceEngineFailing":    {live.Failing},
	"InferenceEngineRestarting": {live.Restarted},
	"InferenceKVCacheSaturated": {live.KVCacheLimited},
	"InferenceQueueSlow":        queueFindings,
	"InferenceQueueDeep":        queueFindings,
	"InferenceQueueNotMoving":   queueFindings,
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
					if fires && wanted != nil && !slices.ContainsFunc(wanted, func(code live.Code) bool { return found[code] }) {
						t.Errorf("%s: %s fires, but the findings are %v", namespace, d.Fires, found)
					}
					if found[live.NoProgress] && d.Fires != "InferenceEngineStalled" && !slices.Contains(d.Also, "InferenceEngineStalled") {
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

// watch returns the findings that came up, by runtime for a drill of every runtime. Its window is the alerts' shortest.
func (d drill) watch(t *testing.T) map[string]map[live.Code]bool {
	var servers []*liveServer
	var targets []collector.Target
	found, groupOf := map[string]map[live.Code]bool{}, map[string]string{}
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
		found[groupOf[s.Name]] = map[live.Code]bool{}
	}
	scraper := collector.New(nil, config.Scrape{Timeout: 30 * time.Second}, nil)
	defer scraper.Close()
	scraper.SetTargets(targets)

	window := live.NewWindow(3 * time.Minute)
	for minute := -min(d.History, 6); minute <= min(d.Minutes, 30); minute++ {
		for _, s := range servers {
			s.live(t, minute)
		}
		snapshot, err := scraper.Scrape(t.Context(), "")
		testbed.Must(t, err)
		scrape := live.Scrape{At: time.Unix(1e9+60*int64(minute), 0), Targets: snapshot.Targets()}
		for i := range scrape.Targets {
			scrape.Targets[i].LastScrape, scrape.Targets[i].Seconds = scrape.At, 0
		}
		for _, target := range window.Add(scrape).Targets {
			for _, finding := range target.Findings {
				found[groupOf[target.Name]][finding.Code] = true
			}
		}
	}
	return found
}
