package cleanup

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("inference_exporter_cleanup_"+name, help, labels, nil)
}

var (
	orphansDesc   = describe("orphans", "Workloads that the last pass found unexpected or over, and left. Absent unless that pass was good.")
	ageDesc       = describe("orphan_age_seconds", "Time since the first of the good passes in a row that found this orphan.", "workload", "kind")
	deletionsDesc = describe("deletions_total", "Workloads deleted.")
	failuresDesc  = describe("deletion_failures_total", "Attempts to delete a workload that failed.")
	spoiltDesc    = describe("spoilt_passes_total", "Passes given up because this worker's identity or a list could not be trusted.")
	lastGoodDesc  = describe("last_good_pass_timestamp_seconds", "When the last good pass ended, or 0 before the first.")
)

const identityChanged = "the server or this worker's id changed, so nothing is deleted until the exporter is restarted"

// reporter tells what the cleaner found and did: in the log, on the status page and as metrics.
type reporter struct {
	logger *slog.Logger
	clock  func() instant
	// logged has the last decision logged for each workload.
	logged               map[string]string
	loggedIdentityChange bool

	mu sync.Mutex
	// good is the last pass, unless that was spoilt; then problem says why.
	good                        *outcome
	problem                     string
	lastGood                    time.Time
	deletions, failures, spoilt int
}

func (r *reporter) reportSpoiltPass(err error) {
	r.mu.Lock()
	repeated := r.problem == err.Error()
	r.good, r.problem = nil, err.Error()
	r.spoilt++
	r.mu.Unlock()
	if !repeated {
		r.logger.Warn("Cleanup pass spoilt; nothing is deleted until a whole grace period of good passes follows", "err", err)
	}
}

func (r *reporter) reportDeletion(o orphan, v view, err error) {
	r.mu.Lock()
	if err != nil {
		r.failures++
	} else {
		r.deletions++
	}
	r.mu.Unlock()
	if err != nil {
		r.logger.Error("Could not delete orphan; a later pass tries again", append(evidence(o, v), "err", err)...)
	} else {
		r.logger.Info("Deleted orphan", evidence(o, v)...)
	}
	delete(r.logged, o.name)
}

func (r *reporter) reportGoodPass(pass *outcome) {
	r.mu.Lock()
	recovered := r.problem != ""
	r.good, r.problem, r.lastGood = pass, "", r.clock().wall
	r.mu.Unlock()
	if recovered {
		r.logger.Info("Cleanup passes are good again")
	}
	if pass.identityChanged && !r.loggedIdentityChange {
		r.loggedIdentityChange = true
		r.logger.Warn("The server or this worker's id changed; check the orphans reported, then restart the exporter to allow deletions", "worker_id", pass.me.ID)
	}
	r.logChanges(pass)
}

func (r *reporter) logChanges(pass *outcome) {
	current := map[string]string{}
	for _, o := range pass.orphans {
		if _, tried := pass.tried[o.name]; tried {
			continue
		}
		decision := pass.decision(o)
		if current[o.name] = decision + string(o.reason); current[o.name] != r.logged[o.name] {
			r.logger.Info("Found orphan", append([]any{"decision", decision}, evidence(o, pass.view)...)...)
		}
	}
	for _, w := range pass.unjudged {
		if current[w.Name] = w.Reason; w.Reason != r.logged[w.Name] {
			r.logger.Info("Cannot tell whether a workload is an orphan", "decision", w.Reason, "workload", w.Name)
		}
	}
	for name := range r.logged {
		if current[name] == "" {
			r.logger.Info("Workload is gone or expected again", "workload", name)
		}
	}
	r.logged = current
}

func evidence(o orphan, v view) []any {
	var parts []string
	for _, p := range o.parts {
		parts = append(parts, p.String())
	}
	return []any{
		"workload", o.name, "kind", o.kind, "reason", string(o.reason),
		"orphan_for", (v.now.uptime - o.since).Round(time.Second), "grace_period", o.grace, "good_passes", o.passes, "created", o.created,
		"worker_id", v.me.ID, "instances_listed", len(v.instances), "benchmarks_listed", len(v.benchmarks), "parts", strings.Join(parts, ","),
	}
}

// decision says what became of an orphan that is still there.
func (pass *outcome) decision(o orphan) string {
	switch err := pass.tried[o.name]; {
	case err != nil:
		return fmt.Sprintf("deletion failed and will be tried again (%v)", err)
	case o.standing == held:
		return "only reported"
	case o.standing == terminating:
		return "waiting for its deletion to finish"
	case o.standing == waiting:
		return fmt.Sprintf("waiting for %s and %d good passes", o.grace, minPasses)
	case pass.mode == config.CleanupReport:
		return "would be deleted in delete mode"
	case pass.identityChanged:
		return "only reported until the exporter is restarted"
	}
	return "due in a later pass, since each deletes at most max_deletions"
}

// remaining is the orphans that the pass did not delete.
func (pass *outcome) remaining() []orphan {
	var orphans []orphan
	for _, o := range pass.orphans {
		if err, tried := pass.tried[o.name]; !tried || err != nil {
			orphans = append(orphans, o)
		}
	}
	return orphans
}

// Status implements module.Module.
func (r *reporter) Status() module.Status {
	r.mu.Lock()
	pass, problem := r.good, r.problem
	r.mu.Unlock()
	switch {
	case problem != "":
		return module.Status{State: module.Failing, Summary: "The last pass was spoilt, so orphans are unknown and none is deleted.", Error: problem}
	case pass == nil:
		return module.Status{State: module.Waiting, Summary: "Waiting for the first pass."}
	}
	status := module.Status{State: module.OK, Skipped: pass.unjudged}
	for _, o := range pass.remaining() {
		status.Orphans = append(status.Orphans, module.Orphan{
			Name: o.name, Kind: o.kind, Since: pass.now.wall.Add(o.since - pass.now.uptime),
			Decision: pass.decision(o) + ": " + string(o.reason),
		})
		if err := pass.tried[o.name]; err != nil {
			status.State, status.Error = module.Failing, fmt.Sprintf("deleting %s: %v", o.name, err)
		}
	}
	status.Summary = fmt.Sprintf("In %s mode for worker %d; orphans: %d.", pass.mode, pass.me.ID, len(status.Orphans))
	if pass.identityChanged {
		status.State, status.Error = module.Failing, identityChanged
	}
	return status
}

// Collectors implements module.Module.
func (r *reporter) Collectors() []prometheus.Collector {
	return []prometheus.Collector{prometheus.CollectorFunc(r.collect)}
}

func (r *reporter) collect(metrics chan<- prometheus.Metric) {
	r.mu.Lock()
	pass, deletions, failures, spoilt, lastGood := r.good, r.deletions, r.failures, r.spoilt, max(0, r.lastGood.UnixMilli())
	r.mu.Unlock()
	metrics <- prometheus.MustNewConstMetric(deletionsDesc, prometheus.CounterValue, float64(deletions))
	metrics <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(failures))
	metrics <- prometheus.MustNewConstMetric(spoiltDesc, prometheus.CounterValue, float64(spoilt))
	metrics <- prometheus.MustNewConstMetric(lastGoodDesc, prometheus.GaugeValue, float64(lastGood)/1000)
	if pass == nil {
		return
	}
	orphans := pass.remaining()
	metrics <- prometheus.MustNewConstMetric(orphansDesc, prometheus.GaugeValue, float64(len(orphans)))
	for _, o := range orphans {
		// Names were decoded from JSON, so they are valid UTF-8.
		metrics <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, (r.clock().uptime - o.since).Seconds(), o.name, o.kind)
	}
}
