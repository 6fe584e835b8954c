// Package watch scrapes for the live view, and only when a viewer asks.
package watch

import (
	"context"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const (
	// SharedInterval is the least time between two scrapes for the viewers of a running exporter.
	SharedInterval = 2 * time.Second
	// patience is how long a slow engine may hold up the view of the others. Its request goes on, and is seen next time.
	patience = 800 * time.Millisecond
)

// Watcher scrapes for all its viewers together. Set its fields before the first call.
type Watcher struct {
	Collector *collector.Collector
	Modules   *module.Supervisor
	Simulated bool
	// ConfigWarnings may be nil.
	ConfigWarnings func() []string
	// Interval is the least time between two scrapes.
	Interval time.Duration

	// scraping lets one viewer at a time scrape.
	scraping   sync.Mutex
	lastScrape time.Time
}

// Refresh scrapes, unless that was done within the interval.
func (w *Watcher) Refresh(ctx context.Context) {
	w.scraping.Lock()
	defer w.scraping.Unlock()
	if time.Since(w.lastScrape) >= w.Interval {
		w.lastScrape = time.Now()
		w.scrape(ctx)
	}
}

// scrape stops waiting by cancelling. A deadline would make the collector warn that its scraper is too impatient.
func (w *Watcher) scrape(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()
	_, _ = w.Collector.Ask(ctx, "") // Only a name can be unknown.
}

// Report causes no scrape. It takes each target's last answer, and not a snapshot, in which one that is merely slow would be down.
func (w *Watcher) Report() live.Report {
	var sources []module.Status
	for _, status := range w.Modules.Statuses() {
		sources = append(sources, status)
	}
	targets, _ := w.Collector.Status("") // Only a name can be unknown.
	report := live.NewReport(time.Now(), targets, w.Collector.GPUStatus(), sources...)
	if report.Simulated = w.Simulated; w.ConfigWarnings != nil {
		report.ConfigWarnings = w.ConfigWarnings()
	}
	return report
}

// Feed refreshes and reports. It never fails.
func (w *Watcher) Feed(ctx context.Context) (live.Report, error) {
	w.Refresh(ctx)
	return w.Report(), nil
}

// Feed gives the live view as it is now.
type Feed func(context.Context) (live.Report, error)

// Verdict asks at each interval for the least time, and then on while a target is undecided, up to the most.
func (f Feed) Verdict(ctx context.Context, interval, least, most time.Duration) (live.Report, error) {
	var began time.Time
	for {
		asked := time.Now()
		report, err := f(ctx)
		if began.IsZero() {
			began = time.Now()
		}
		// A report that comes a little early counts, or the next would come a whole interval late.
		watched := time.Since(began) + interval/2
		isDecided := len(report.Undecided()) == 0
		if err != nil || len(report.Targets) == 0 || watched >= least && isDecided || watched >= most {
			return report, err
		}
		if !backoff.Sleep(ctx, Pause(asked, interval)) {
			return report, ctx.Err()
		}
	}
}

// Pause is how long to wait before asking again. It is a little more than the rest of the interval, so that a Watcher does scrape.
func Pause(asked time.Time, interval time.Duration) time.Duration {
	const margin = 20 * time.Millisecond
	return max(interval-time.Since(asked), 0) + margin
}
