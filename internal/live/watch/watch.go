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
	// forgetAfter is how long the window outlasts its last viewer.
	forgetAfter = time.Minute
)

// Watcher keeps one window for all its viewers. Set its fields before the first call.
type Watcher struct {
	Collector *collector.Collector
	Modules   *module.Supervisor
	Simulated bool
	Window    time.Duration
	// Interval is the least time between two scrapes.
	Interval time.Duration

	// scraping lets one viewer at a time scrape. It is apart from mu, so that a page which causes no scrape waits for none.
	scraping sync.Mutex

	mu sync.Mutex
	// session is nil while no one watches.
	session *session
}

// session lasts from a viewer's arrival until none has asked for a while.
type session struct {
	began, lastScrape time.Time
	window            *live.Window
	report            live.Report
	expiry            *time.Timer
}

// Refresh scrapes, unless that was done within the interval, and reports.
func (w *Watcher) Refresh(ctx context.Context) live.Report {
	w.scraping.Lock()
	defer w.scraping.Unlock()
	s := w.join()
	if time.Since(s.lastScrape) < w.Interval {
		return s.report
	}
	s.lastScrape = time.Now()
	w.scrape(ctx)
	report := w.describe(s.window, s.began)

	w.mu.Lock()
	defer w.mu.Unlock()
	s.report = report
	return report
}

func (w *Watcher) join() *session {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session != nil && w.session.expiry.Stop() {
		w.session.expiry.Reset(forgetAfter)
		return w.session
	}
	s := &session{began: time.Now(), window: live.NewWindow(w.Window)}
	s.expiry = time.AfterFunc(forgetAfter, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.session == s {
			w.session = nil
		}
	})
	w.session = s
	return s
}

// scrape stops waiting by cancelling. A deadline would make the collector warn that its scraper is too impatient.
func (w *Watcher) scrape(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()
	_, _ = w.Collector.Scrape(ctx, "") // Only a name can be unknown.
}

// describe takes each target's last answer, and not the snapshot, in which one that is merely slow would be down.
func (w *Watcher) describe(window *live.Window, notBefore time.Time) live.Report {
	targets, _ := w.Collector.Status("") // Only a name can be unknown.
	for i, t := range targets {
		if t.State != collector.NoMetrics && live.AnsweredAt(t.LastScrape, t.Seconds).Before(notBefore) {
			targets[i] = collector.Status{Name: t.Name, URL: t.URL, Discovery: t.Discovery, Labels: t.Labels, State: collector.Pending}
		}
	}
	gpus := w.Collector.GPUStatus()
	if gpus != nil && live.AnsweredAt(gpus.LastScrape, gpus.Seconds).Before(notBefore) {
		gpus = &collector.GPUStatus{State: collector.Pending, URL: gpus.URL}
	}
	report := window.Add(live.Scrape{At: time.Now(), Targets: targets, GPUs: gpus})
	report.Simulated = w.Simulated
	for _, status := range w.Modules.Statuses() {
		report.Sources = append(report.Sources, status)
	}
	return report
}

// Latest causes no scrape. If no one watches, it describes the last scrape of whoever else asked, with no rates.
func (w *Watcher) Latest() live.Report {
	var report live.Report
	w.mu.Lock()
	if w.session != nil {
		report = w.session.report
	}
	w.mu.Unlock()
	if time.Since(report.Time) < 2*SharedInterval {
		return report
	}
	return w.describe(live.NewWindow(w.Window), time.Time{})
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
