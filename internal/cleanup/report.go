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
	orphansDesc = describe("orphans",
		"Orphaned workloads that the last cleanup pass found and did not delete. Absent unless that pass succeeded.")
	ageDesc = describe("orphan_age_seconds",
		"How long the workload has been an orphan. The time starts again after a failed cleanup pass.", "workload", "kind")
	deletionsDesc       = describe("deletions_total", "Orphaned workloads that the exporter has deleted.")
	failedDeletionsDesc = describe("deletion_failures_total", "Failed attempts to delete an orphaned workload.")
	failedPassesDesc    = describe("spoilt_passes_total", "Cleanup passes that failed because the exporter could not confirm this worker or read a list.")
	lastGoodDesc        = describe("last_good_pass_timestamp_seconds", "When the last successful cleanup pass ended, or 0 if none has succeeded yet.")
)

const workerChangedText = "the server or this worker's id changed, so nothing is deleted until the exporter is restarted"

const objectionAdvice = "check gpustack.token_file, and cleanup's docker.host or kubernetes settings"

// Orphan is a workload that the cleaner found unexpected or finished, as the status shows it.
type Orphan struct {
	Name  string    `json:"name"`
	Kind  string    `json:"kind"`
	Since time.Time `json:"since"`
	// Decision says what the cleaner does with it, and why.
	Decision string `json:"decision"`
}

// reporter logs what the cleaner found and did, and keeps it for the status and the metrics.
type reporter struct {
	logger *slog.Logger
	clock  func() instant
	// logged has the last decision logged for each workload.
	logged             map[string]string
	loggedWorkerChange bool
	loggedObjection    string

	mu     sync.Mutex
	totals totals
}

type totals struct {
	// lastPass is nil before the first, and after one that failed.
	lastPass                                 *passResult
	lastGood                                 time.Time
	deletions, failedDeletions, failedPasses int
}

func (r *reporter) current() totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.totals
}

func (r *reporter) failedPass() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.lastPass = nil
	r.totals.failedPasses++
}

func (r *reporter) deletion(o orphan, seen observation, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.totals.failedDeletions++
		r.logger.Error("Could not delete orphan; a later pass tries again", append(evidence(o, seen), "err", err)...)
	} else {
		r.totals.deletions++
		r.logger.Info("Deleted orphan", evidence(o, seen)...)
	}
	delete(r.logged, o.name)
}

func (r *reporter) goodPass(pass *passResult) {
	r.mu.Lock()
	r.totals.lastPass, r.totals.lastGood = pass, r.clock().wall
	r.mu.Unlock()
	if pass.workerChanged && !r.loggedWorkerChange {
		r.loggedWorkerChange = true
		r.logger.Warn("The server or this worker's id changed; check the orphans reported, then restart the exporter to allow deletions",
			"worker_id", pass.me.ID)
	}
	if pass.objection != "" && pass.objection != r.loggedObjection {
		r.logger.Warn("The workloads may be another worker's, so none is deleted", "reason", pass.objection, "advice", objectionAdvice)
	}
	r.loggedObjection = pass.objection
	r.logChanges(pass)
}

func (r *reporter) logChanges(pass *passResult) {
	current := map[string]string{}
	for _, o := range pass.orphans {
		if _, attempted := pass.attempts[o.name]; attempted {
			continue
		}
		action := pass.action(o)
		current[o.name] = action + o.cause.text
		if current[o.name] != r.logged[o.name] {
			r.logger.Info("Found orphan", append([]any{"decision", action}, evidence(o, pass.observation)...)...)
		}
	}
	for _, note := range pass.skipped {
		current[note.Name] = note.Reason
		if note.Reason != r.logged[note.Name] {
			r.logger.Info("Cannot tell whether a workload is an orphan", "decision", note.Reason, "workload", note.Name)
		}
	}
	for name := range r.logged {
		if current[name] == "" {
			r.logger.Info("Workload is gone or expected again", "workload", name)
		}
	}
	r.logged = current
}

func evidence(o orphan, seen observation) []any {
	var resources []string
	for _, r := range o.resources {
		resources = append(resources, r.String())
	}
	return []any{
		"workload", o.name, "kind", o.kind, "reason", o.cause.text,
		"orphan_for", (seen.now.uptime - o.since).Round(time.Second), "grace_period", o.grace, "good_passes", o.passes,
		"created", o.created, "worker_id", seen.me.ID,
		"instances_listed", len(seen.instances), "benchmarks_listed", len(seen.benchmarks),
		"resources", strings.Join(resources, ","),
	}
}

// action says what became of an orphan that is still there.
func (p *passResult) action(o orphan) string {
	switch err := p.attempts[o.name]; {
	case err != nil:
		return fmt.Sprintf("deletion failed and will be tried again (%v)", err)
	case p.objection != "":
		return "only reported, because " + p.objection
	case o.state == onlyReported:
		return "only reported"
	case o.state == terminating:
		return "waiting for its deletion to finish"
	case o.state == inGracePeriod:
		return fmt.Sprintf("waiting for %s and %d good passes", o.grace, minPasses)
	case p.mode == config.CleanupReport:
		return "would be deleted in delete mode"
	case p.workerChanged:
		return "only reported until the exporter is restarted"
	}
	return "due in a later pass, because one pass deletes at most max_deletions workloads"
}

// decisionOn leaves out a disputed cause, which is true only if the machine is this worker's.
func (p *passResult) decisionOn(o orphan) string {
	if o.cause.disputed {
		return p.action(o)
	}
	return p.action(o) + ": " + o.cause.text
}

// remaining is the orphans that the pass did not delete.
func (p *passResult) remaining() []orphan {
	var orphans []orphan
	for _, o := range p.orphans {
		err, attempted := p.attempts[o.name]
		if deleted := attempted && err == nil; !deleted {
			orphans = append(orphans, o)
		}
	}
	return orphans
}

// Status implements module.Module.
func (c *Cleaner) Status() module.Status {
	pass := c.report.current().lastPass
	if pass == nil {
		return c.StatusWith("Until a pass succeeds, orphans are unknown and none is deleted.")
	}
	orphans := pass.remaining()
	status := c.StatusWith(fmt.Sprintf("In %s mode for worker %d; orphans: %d.", pass.mode, pass.me.ID, len(orphans)))
	status.Skipped = pass.skipped
	for _, o := range orphans {
		if err := pass.attempts[o.name]; err != nil {
			status.State, status.Error = module.Failing, fmt.Sprintf("deleting %s: %v", o.name, err)
		}
	}
	if pass.objection != "" {
		status.State, status.Error = module.Failing, fmt.Sprintf("nothing is deleted, because %s; %s", pass.objection, objectionAdvice)
	}
	if pass.workerChanged {
		status.State, status.Error = module.Failing, workerChangedText
	}
	return status
}

// Orphans are those that the last pass left. There are none if that failed.
func (c *Cleaner) Orphans() []Orphan {
	pass := c.report.current().lastPass
	if pass == nil {
		return nil
	}
	var orphans []Orphan
	for _, o := range pass.remaining() {
		orphans = append(orphans, Orphan{
			Name:     o.name,
			Kind:     o.kind,
			Since:    pass.now.wall.Add(o.since - pass.now.uptime),
			Decision: pass.decisionOn(o),
		})
	}
	return orphans
}

// Collectors implements module.Module.
func (c *Cleaner) Collectors() []prometheus.Collector {
	return []prometheus.Collector{prometheus.CollectorFunc(c.report.collect)}
}

func (r *reporter) collect(metrics chan<- prometheus.Metric) {
	now := r.current()
	metrics <- prometheus.MustNewConstMetric(deletionsDesc, prometheus.CounterValue, float64(now.deletions))
	metrics <- prometheus.MustNewConstMetric(failedDeletionsDesc, prometheus.CounterValue, float64(now.failedDeletions))
	metrics <- prometheus.MustNewConstMetric(failedPassesDesc, prometheus.CounterValue, float64(now.failedPasses))
	metrics <- prometheus.MustNewConstMetric(lastGoodDesc, prometheus.GaugeValue, float64(max(0, now.lastGood.UnixMilli()))/1000)
	if now.lastPass == nil {
		return
	}
	orphans := now.lastPass.remaining()
	metrics <- prometheus.MustNewConstMetric(orphansDesc, prometheus.GaugeValue, float64(len(orphans)))
	for _, o := range orphans {
		// Names were decoded from JSON, so they are valid UTF-8.
		metrics <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, (r.clock().uptime - o.since).Seconds(), o.name, o.kind)
	}
}
