// Package bugreport writes what is known of one engine as Markdown, for that engine's bug tracker.
// A report is meant to be published, so it has no secret, no host name and no address.
package bugreport

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Route is where an exporter serves the report of the target that the query names.
const Route = "/report"

// mostListed is how many names of targets or of models are written out.
const mostListed = 20

// Of takes the live view of the Collector's targets. Its error, for a name that none has, lists some that do exist.
func Of(name string, c *collector.Collector, view live.Report) (string, error) {
	statuses, err := c.Status(name)
	target, found := view.Target(name)
	if found && target.State == live.Loading {
		return "", fmt.Errorf("%q is still loading, so nothing is known of it yet", name)
	}
	if name == "" || err != nil || !found {
		return "", unknownTarget(name, view)
	}
	status := statuses[0]
	r := &report{redactor: newRedactor(knownHosts(status, view), c.Mappings().ReportLabels()), status: status, target: target, view: view}
	r.paragraph("## %s", escape(cmp.Or(r.engine(), "An engine")+": "+r.verdict()))
	r.paragraph("Written by inference_exporter %s at %s. Times are in UTC. Host names, addresses and most label values are replaced.",
		version.Version, stamp(view.Time))
	r.writeFacts()
	r.writeFindings()
	r.writeHour(live.HourOf(status.History, view.Time))
	r.writePage()
	return strings.TrimSuffix(r.String(), "\n"), nil
}

func unknownTarget(name string, view live.Report) error {
	if len(view.Targets) == 0 {
		return errors.New("there are no targets")
	}
	var names []string
	for _, t := range view.Targets[:min(len(view.Targets), mostListed)] {
		names = append(names, fmt.Sprintf("%q", t.Name))
	}
	return fmt.Errorf("no target is named %.200q; the targets include %s", name, strings.Join(names, ", "))
}

// knownHosts are the names by which the engine, its host and the other targets' hosts may come up.
func knownHosts(status collector.Status, view live.Report) []string {
	own, _ := os.Hostname() // One that cannot be read is in no text either.
	hosts := []string{own, status.Node, string(status.Labels[naming.PodLabel]), string(status.Labels[naming.HostLabel]), string(status.Labels["worker_name"])}
	for i := range view.Targets {
		if u, err := url.Parse(view.Targets[i].URL); err == nil {
			hosts = append(hosts, u.Hostname())
			if view.Targets[i].Name == status.Name && len(u.Path) > 1 && u.Path != mapping.UsualPath {
				hosts = append(hosts, u.Path) // A proxy's path may be a secret.
			}
		}
	}
	for _, host := range hosts {
		if short, _, isQualified := strings.Cut(host, "."); isQualified && !plainValue.MatchString(short) {
			hosts = append(hosts, short)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

type report struct {
	markdown
	*redactor
	status collector.Status
	target live.Target
	view   live.Report
}

// engine has the last version that was known, since a report is often about an engine that is down.
func (r *report) engine() string {
	if r.status.History == nil {
		return r.status.Runtime
	}
	return strings.TrimSpace(r.status.Runtime + " " + r.version(r.status.History.KnownVersion))
}

func (r *report) verdict() string {
	var codes []string
	for _, f := range r.target.Findings {
		codes = append(codes, string(f.Code))
	}
	return cmp.Or(strings.Join(codes, ", "), "no finding")
}

func (r *report) writeFacts() {
	var rows [][]string
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	t := r.target
	add("Runtime", r.engine())
	for _, name := range t.Models[:min(len(t.Models), mostListed)] {
		add("Model", r.model(name))
	}
	add("Role", t.Role)
	add("Health", string(t.Health))
	add("Note", r.evidence(t.Note))
	for _, g := range t.GPUs {
		add("GPU "+g.Name(), fmt.Sprintf("%s, %s, %s busy, memory %s, %s",
			cmp.Or(r.text(g.Model), "unknown model"), g.Label(), g.Utilization.Percent(), g.Memory(), g.Temperature.In("°C")))
	}
	if len(t.GPUs) == 0 {
		add("GPUs", "not known")
	}
	add("Tuning flags", cmp.Or(r.text(strings.Join(r.status.Tuning, " ")), "none seen"))
	add("Limits", cmp.Or(limitsOf(r.status.LastPage), "not known"))
	for _, fact := range t.Facts() {
		add(fact.Name, fact.Value)
	}
	if t.Usage.Known {
		add("Capacity", t.Room())
	}
	r.table([]string{"Fact", "Value"}, rows, "")
}

// limitsOf has the greatest that any shard has.
func limitsOf(last *mapping.Mapped) string {
	if last == nil {
		return ""
	}
	readings := history.Read(last.Samples)
	var limits []string
	add := func(gauge history.Gauge, format string, write func(figure.Figure) string) {
		var limit figure.Figure
		for _, reading := range readings {
			limit = limit.Greater(reading.Gauges[gauge])
		}
		if limit.Known {
			limits = append(limits, fmt.Sprintf(format, write(limit)))
		}
	}
	exact := func(f figure.Figure) string { return fmt.Sprintf("%.0f", f.Value) }
	add(history.MaxRunning, "%s running requests in each shard", exact)
	add(history.MaxContext, "a context of %s tokens", exact)
	add(history.KVCapacity, "a KV cache of %s tokens", exact)
	add(history.FirstTokenObjective, "an objective of %s to the first token", figure.Figure.Seconds)
	add(history.InterTokenObjective, "an objective of %s between tokens", figure.Figure.Seconds)
	return strings.Join(limits, ", ")
}

// writeFindings leaves out the advice, which is for the engine's operator.
func (r *report) writeFindings() {
	var findings, events [][]string
	for _, f := range r.target.Findings {
		findings = append(findings, []string{string(f.Code), string(f.Severity), stamp(f.Since), r.evidence(f.Evidence)})
	}
	for _, e := range r.target.Events {
		if e.Kind == history.NewVersion {
			e.Detail = r.version(e.Detail)
		}
		events = append(events, []string{stamp(e.At), e.Title(), r.evidence(e.Evidence)})
	}
	r.paragraph("### Findings")
	r.table([]string{"Finding", "Severity", "Since", "Evidence"}, findings, "There are none.")
	r.paragraph("### Events")
	r.table([]string{"Time", "Event", "Evidence"}, events, "There are none.")
}

// writeHour has a row for each scrape while that makes few enough, and else picks some that are evenly spaced.
func (r *report) writeHour(hour live.Hour) {
	const mostRows = 30
	r.paragraph("### The last hour")
	titles, step := []string{"Time"}, hour.To.Sub(hour.From)/mostRows
	for _, trend := range hour.Trends {
		titles = append(titles, trend.Title)
	}
	var rows [][]string
	var shownAt time.Time
	for i, at := range hour.At {
		if hour.Trends == nil || at.Sub(shownAt) < step && i < len(hour.At)-1 && !hour.Trends[0].FollowsGap(i) {
			continue
		}
		if hour.Trends[0].FollowsGap(i) {
			rows = append(rows, append([]string{"no scrapes"}, make([]string, len(hour.Trends))...))
		}
		row := []string{at.UTC().Format(time.TimeOnly)}
		for _, trend := range hour.Trends {
			row = append(row, trend.Write(trend.Figures[i]))
		}
		rows, shownAt = append(rows, row), at
	}
	r.table(titles, rows, "The exporter has no figures for this engine.")
}

func (r *report) writePage() {
	r.paragraph("### The engine's page")
	read := r.status.LastPage.Page()
	if read.Shape == nil {
		r.paragraph("The exporter has read no metrics page from this engine.")
		return
	}
	text, leftOut := r.pageText(read)
	r.paragraph("<details><summary>Its metrics at %s, without %s</summary>", stamp(r.status.History.AnsweredAt), leftOut)
	r.code(text)
	r.paragraph("</details>")
}
