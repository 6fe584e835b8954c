package collector

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// result is what one request to an engine found. It is immutable once recorded.
type result struct {
	scraper  *scraper
	state    State
	failure  *fetch.Failure
	at       time.Time
	duration time.Duration
	// late is set if a scraper gave up before the engine had answered.
	late, isFirstLate bool
	restarted         bool
	// newWarnings have not been logged yet.
	newWarnings []string
	// runtime is the last one known, for a target that is down.
	runtime                *mapping.Runtime
	version, versionSource string
	counts                 counts
	health                 []sample.Sample
	history                *history.Target
	capacity               capacity.Estimate
	// warnings are about numbers that the engine could give, and does not.
	warnings []string
	// The findings are set on a copy that isDiagnosed, with the GPUs as they were at gpusAskedAt.
	isDiagnosed    bool
	gpusAskedAt    time.Time
	findings       []diagnosis.Finding
	findingSamples []sample.Sample

	// These are set unless there is a failure.
	mappings *mapping.Set
	input    mapping.Input
	mapped   *mapping.Mapped
	readings []*history.Reading
	// routing is nil for any server but a router.
	routing *fetch.Routing
}

// mappedBy maps the page again if it was shared with a scrape from the other side of a reload, whose families may clash with ours.
func (r *result) mappedBy(mappings *mapping.Set) *result {
	if r.mapped == nil || r.mappings == mappings {
		return r
	}
	again := *r
	again.mappings, again.input.Runtime = mappings, mappings.Runtime(r.runtimeName())
	r.scraper.account.Map(context.Background(), r.mapped.Page().Size(), func() { again.mapped = mappings.Map(again.input, r.mapped) })
	if err := again.mapped.Err(); err != nil {
		return r.scraper.downOnThisPage(fetch.OverLimit(err), r.at)
	}
	return &again
}

func (r *result) runtimeName() string {
	if r.runtime == nil {
		return ""
	}
	return r.runtime.Name
}

func (r *result) samples() []sample.Sample {
	if r.mapped == nil {
		return nil
	}
	return r.mapped.Samples
}

// hasPage is false for an engine that is down, was not woken, or has no metrics page.
func (r *result) hasPage() bool { return r.mapped.Page().Shape != nil }

func (r *result) isUnreadable() bool { return r.state == Down && r.failure.CostsOnlyMetrics() }

func (r *result) nothingMapped() bool {
	return r.hasPage() && r.mapped.Families == 0 && !r.mapped.IsFollower()
}

// lackingFlags names what the engine's launch lacks, where that costs the exporter something now.
func (r *result) lackingFlags(launched []launch.Flag) (warnings []string) {
	if r.runtime == nil {
		return nil
	}
	if need := r.runtime.Launch.Need(launch.EnablesMetrics, launched); need.IsLacking && (r.isUnreadable() || r.nothingMapped() || r.state == NoMetrics) {
		warnings = append(warnings, "It was started without "+need.Name+", so it serves no metrics.")
	}
	if need := r.runtime.Launch.Need(launch.EnablesIdleLoad, launched); need.IsLacking && r.hasPage() {
		warnings = append(warnings, "It was started without "+need.Name+", so a hang that begins while it is idle cannot be seen.")
	}
	return warnings
}

// summary is what must differ for a result to be worth a line in the log.
type summary struct {
	state         State
	reason        fetch.Reason
	nothingMapped bool
}

func (r *result) summary() summary {
	s := summary{state: r.state, nothingMapped: r.nothingMapped()}
	if r.failure != nil {
		s.reason = r.failure.Reason
	}
	return s
}

const (
	lateAdvice = "The engine answered, but too late for a scraper of this exporter, such as Prometheus. Raise that scraper's scrape_timeout."
	idleAdvice = "Some engines show nothing before their first request."
)

// advice says what to do about a result, if anything needs doing.
func (r *result) advice() string {
	switch {
	case r.state == Down:
		return r.failure.Advice
	case r.late:
		return lateAdvice
	case !r.nothingMapped():
		return ""
	}
	if source := r.mappings.GPUSourceOf(r.mapped.Page().Shape); source != "" {
		return fmt.Sprintf("The page comes from a GPU source, %s. Give its URL as --gpus.url, and not as a target.", source)
	}
	switch looksLike := r.mappings.Redetect(r.mapped.Page().Shape, r.mapped); {
	case looksLike != nil && looksLike != r.mapped.Runtime:
		return fmt.Sprintf("The page looks like %s's. Correct the target's runtime, or remove that setting so that it is detected.", looksLike.Name)
	case r.runtime != nil:
		return strings.TrimSpace(fmt.Sprintf("%s Otherwise check that this engine really is %s. %s", idleAdvice, r.runtime.Name, fetch.EnableAdvice(r.runtime)))
	default:
		return idleAdvice + " Otherwise turn this engine's statistics on, or add a mappings file. " + fetch.EnableAdvice(nil)
	}
}
