package live

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const (
	// DefaultWindow is how far back rates and findings look.
	DefaultWindow = 5 * time.Second
	// ScrapesPerWindow is the most that a Window is made for.
	ScrapesPerWindow = 30
)

// Scrape is what a Window is told. It keeps none of it, since a Status holds the engine's whole page.
type Scrape struct {
	At time.Time
	// Targets have each one's latest answer, which for a slow engine may be the same as before.
	Targets []collector.Status
	// GPUs is nil if there is no GPU source.
	GPUs *collector.GPUStatus
}

// AnsweredAt is the time that a scrape's numbers stand for: a busy engine reads its counters only just before it answers.
func AnsweredAt(asked time.Time, seconds float64) time.Time {
	return asked.Add(time.Duration(seconds * float64(time.Second)))
}

// Window remembers a few numbers of the latest scrapes. Its size is bounded for each target.
type Window struct {
	length  time.Duration
	scrapes []time.Time
	targets map[string]*target
	gpus    gpuWindow
}

// NewWindow returns one that is empty.
func NewWindow(length time.Duration) *Window {
	return &Window{length: length, gpus: gpuWindow{window: length}}
}

// Add takes a scrape, and reports on the window that ends with it. The report shares nothing that changes.
func (w *Window) Add(scrape Scrape) Report {
	w.scrapes = trim(append(w.scrapes, scrape.At), w.length, func(at *time.Time) time.Time { return *at })

	targets := make([]*target, len(scrape.Targets))
	byName := make(map[string]*target, len(targets))
	for i, status := range scrape.Targets {
		t := w.targets[status.Name]
		if t == nil || t.url != status.URL {
			t = &target{window: w.length, url: status.URL}
		}
		lastAnswer := t.now()
		t.add(status)
		t.awaitedSince = since(t.awaitedSince, scrape.At, t.now().Equal(lastAnswer))
		targets[i], byName[status.Name] = t, t
	}
	w.targets = byName

	report := Report{Time: scrape.At, WindowSeconds: seconds(scrape.At.Sub(w.scrapes[0])), Targets: make([]Target, len(targets))}
	w.gpus.add(scrape.GPUs)
	if report.GPUs = w.gpus.all(); scrape.GPUs != nil {
		report.Sources = []module.Status{gpuSource(scrape.GPUs)}
	}
	peers := survey(targets)
	for i, t := range targets {
		report.Targets[i] = t.report(scrape.Targets[i], peers, &w.gpus, scrape.At)
	}
	slices.SortFunc(report.Targets, func(a, b Target) int {
		return cmp.Or(a.Health.Compare(b.Health), strings.Compare(a.Name, b.Name))
	})
	return report
}

func seconds(d time.Duration) float64 { return d.Round(100 * time.Millisecond).Seconds() }
