// Package explain tells people how a page is mapped, and how two pages differ.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Report is the explanation of one page.
type Report struct {
	Source string `json:"source"`
	// Runtime is empty if the page was not recognised.
	Runtime       string `json:"runtime"`
	RuntimeGiven  bool   `json:"runtime_given"`
	Version       string `json:"version"`
	VersionSource string `json:"version_source,omitempty"`
	// GPUSource takes the place of Runtime for the page of a GPU source.
	GPUSource string `json:"gpu_source,omitempty"`
	// HowToGiveVersion is for a command that takes the version in a flag of its own.
	HowToGiveVersion string `json:"-"`
	mapping.Explanation
}

// server is the name of the runtime or GPU source, or empty if the page was not recognised.
func (r Report) server() string { return cmp.Or(r.Runtime, r.GPUSource) }

// OfTarget explains a target's last scrape.
func OfTarget(t collector.Status) Report {
	report := Report{
		Source: t.Name, Runtime: t.Runtime, RuntimeGiven: t.RuntimeGiven, Version: t.Version, VersionSource: t.VersionSource,
		Explanation: t.Explain(),
	}
	// A server that was not asked for a page lacks nothing on it.
	if len(report.EngineFamilies) == 0 && (t.State == collector.Sleeping || t.ModelParameter != "") {
		report.Families = report.Mapped()
	}
	return report
}

// Heading says what the page was taken for.
func (r Report) Heading() string {
	if r.GPUSource != "" {
		return "GPU source " + r.GPUSource + " (detected)"
	}
	runtime := "runtime not recognised"
	if r.RuntimeGiven {
		runtime = "runtime " + r.Runtime + " (given)"
	} else if r.Runtime != "" {
		runtime = "runtime " + r.Runtime + " (detected)"
	}
	if r.Version == "" {
		return runtime + ", version unknown"
	}
	return fmt.Sprintf("%s, version %s (%s)", runtime, r.Version, r.VersionSource)
}

// Mapped lists the unified families that have a series.
func (r Report) Mapped() []mapping.FamilyExplanation { return r.families(false) }

// Missing lists the others.
func (r Report) Missing() []mapping.FamilyExplanation { return r.families(true) }

func (r Report) families(absent bool) (selected []mapping.FamilyExplanation) {
	for _, f := range r.Families {
		if (f.Absent != "") == absent {
			selected = append(selected, f)
		}
	}
	return selected
}

// Unused lists the engine's families that no rule uses.
func (r Report) Unused() (unused []mapping.EngineFamily) {
	for _, f := range r.EngineFamilies {
		if !f.Used {
			unused = append(unused, f)
		}
	}
	return unused
}

// Why says why a family is missing.
func (r Report) Why(f mapping.FamilyExplanation) string {
	switch {
	case f.Advice == "":
		return r.lookedFor(f)
	case f.Absent == mapping.NoRule:
		return f.Advice
	default:
		return r.lookedFor(f) + ". " + f.Advice
	}
}

func (r Report) lookedFor(f mapping.FamilyExplanation) string {
	details := strings.Join(f.Details, "; ")
	switch f.Absent {
	case mapping.NoRuntime:
		return "the runtime is not recognised"
	case mapping.NoRule:
		return r.server() + " has no such metric"
	case mapping.NotOnPage:
		return "not on this page: " + details
	case mapping.NeedsVersion:
		return "needs a version: " + details + "; give it " + cmp.Or(r.HowToGiveVersion, "as the target's version in the config file")
	case mapping.TurnedOff:
		return "turned off in " + details
	case mapping.OtherVersion:
		return "not in this version: " + details
	case mapping.WrongType:
		return "the source metric has the wrong type: " + details
	case mapping.NotConfigured:
		return details
	case mapping.Withheld:
		return "withheld: " + details
	case mapping.NotEstimated:
		return "no estimate: " + details
	case mapping.NotOwned:
		return "left out to avoid counting twice: " + details
	default:
		return "left out: " + details
	}
}

// Gap is the families that are missing for one reason.
type Gap struct {
	Families []string
	// Advice is empty if the mappings have none.
	Advice string
	// Findings say what was looked for, or what stood in the way.
	Findings []string
}

// Gaps groups the missing families by their reason. Those that the runtime simply lacks come last.
func (r Report) Gaps() (gaps []Gap) {
	var lacking Gap
	for _, f := range r.Missing() {
		finding := r.lookedFor(f)
		if f.Absent == mapping.NoRule && f.Advice == "" {
			lacking = Gap{Families: append(lacking.Families, f.Name), Findings: []string{finding}}
			continue
		}
		at := slices.IndexFunc(gaps, func(gap Gap) bool {
			return gap.Advice == f.Advice && (f.Advice != "" || gap.Findings[0] == finding)
		})
		if at < 0 {
			at, gaps = len(gaps), append(gaps, Gap{Advice: f.Advice})
		}
		gap := &gaps[at]
		gap.Families = append(gap.Families, f.Name)
		if f.Absent != mapping.NoRule && !slices.Contains(gap.Findings, finding) {
			gap.Findings = append(gap.Findings, finding)
		}
	}
	if lacking.Families != nil {
		gaps = append(gaps, lacking)
	}
	return gaps
}

// Feed is a rule and the series that it fed.
type Feed struct {
	Rule, Place, Note string
	Values            []string
}

// longestLabels is how many characters of a series' labels are shown.
const longestLabels = 1000

// Feeds groups a family's series by rule.
func (Report) Feeds(f mapping.FamilyExplanation) (feeds []Feed) {
	for _, series := range f.Series {
		if len(feeds) == 0 || feeds[len(feeds)-1].Rule != series.Rule {
			feeds = append(feeds, Feed{Rule: series.Rule, Place: series.Place, Note: series.Note})
		}
		value := number(series.Value)
		if series.Sum != nil {
			value = fmt.Sprintf("count %s, sum %.6g, %d bounds", value, *series.Sum, len(series.Bounds))
		}
		if len(series.Labels) > 0 {
			value = fmt.Sprintf("%.*s %s", longestLabels, series.Labels, value)
		}
		feeds[len(feeds)-1].Values = append(feeds[len(feeds)-1].Values, value)
	}
	if f.MoreSeries > 0 {
		last := &feeds[len(feeds)-1]
		last.Values = append(last.Values, fmt.Sprintf("and %d more series of this family, which the metrics page has", f.MoreSeries))
	}
	return feeds
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
