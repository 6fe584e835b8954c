package collector_test

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestAHistorySurvivesAReloadAndARestart(t *testing.T) {
	engine, other := testbed.StartEngine(t, busyPage, ""), testbed.StartEngine(t, busyPage, "")
	f, now := start(t), time.Unix(1e9, 0)
	f.settings.Now = func() time.Time { return now }
	relabelled := func(t *collector.Target) { t.Labels = model.LabelSet{"team": "search"} }
	incarnation := func(name string) func(*collector.Target) { return func(t *collector.Target) { t.Incarnation = name } }
	for _, step := range []struct {
		name              string
		target            collector.Target
		isGoneFirst       bool
		moments, restarts int
	}{
		{"the first scrape", at(t, "a", engine.URL), false, 1, 0},
		{"other mappings", at(t, "a", engine.URL), false, 2, 0},
		{"another label", at(t, "a", engine.URL, relabelled), false, 3, 0},
		{"it was not listed for a while", at(t, "a", engine.URL), true, 4, 0},
		{"a restart on another port", at(t, "a", other.URL, incarnation("2")), false, 5, 1},
		{"a restart while it was not listed", at(t, "a", other.URL, incarnation("3")), true, 6, 2},
		{"its name is given to another server", at(t, "a", engine.URL, incarnation("3")), false, 1, 0},
	} {
		if step.isGoneFirst {
			f.SetTargets(nil)
		}
		f.use(mappings(t), generous)
		f.SetTargets([]collector.Target{step.target})
		now = now.Add(15 * time.Second)
		f.scrape()
		if past := f.status("a").History; len(past.Hour()) != step.moments || past.Restarts != step.restarts {
			t.Errorf("%s: %d moments and %d restarts, want %d and %d", step.name, len(past.Hour()), past.Restarts, step.moments, step.restarts)
		}
	}
}
