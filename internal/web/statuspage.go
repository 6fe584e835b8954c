package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// livePage is what the status page and a target's page both have.
type livePage struct {
	frame
	Report live.Report
	Config ConfigStatus
	// AsOf says what the figures are of. It names a time, because the page may stay open.
	AsOf string
}

func (s *Server) livePage(r *http.Request, title string) livePage {
	page := livePage{frame: frameFor(r, title), Report: s.Watcher.Report(), Config: s.Config()}
	page.Live = true
	var lastScrape time.Time
	for _, t := range page.Report.Targets {
		if t.LastScrape.After(lastScrape) {
			lastScrape = t.LastScrape
		}
	}
	const layout = "Jan 2, 15:04:05 MST"
	switch window := page.Report.WindowSeconds; {
	case window > 0:
		page.AsOf = fmt.Sprintf("Rates and mean latencies of the %.0f s up to %s", window, lastScrape.Format(layout))
	case lastScrape.IsZero():
		page.AsOf = "Not scraped yet"
	default:
		page.AsOf = "One scrape, at " + lastScrape.Format(layout)
	}
	if undecided := len(page.Report.Undecided()); undecided > 0 && !lastScrape.IsZero() {
		page.AsOf += ". It is too early to judge " + figure.Plural(float64(undecided), "target")
	}
	return page
}

type statusPage struct {
	livePage
	// Show and Query are the filters.
	Show    diagnosis.Health
	Query   string
	Filters []filter
	Up      int
	Rows    []row
	Models  []live.Model
	HasGPUs bool
	// All joins the lists of every module.
	All moduleStatus
}

// filter is a count that shows only those targets.
type filter struct {
	Health   diagnosis.Health
	Count    int
	Link     string
	Selected bool
}

// row is a target, written out here because a template takes several times as long over it.
type row struct {
	Name, Label, About string
	// SearchText and Model let the script filter the rows, as it must while it is paused.
	SearchText, Model string
	// Note is what is not known of it.
	Note                 string
	IsLoading            bool
	Health               diagnosis.Health
	Runtime, Version     string
	Figures              figureCells
	NoFigures            bool
	Fullness             cell
	Room                 string
	Trend                template.HTML
	Direction            live.Direction
	GPUs, GPUUtilization string
	Findings             []diagnosis.Finding
}

// figureCells are the cells that a target and a shard both have.
type figureCells struct {
	Load, Waiting, KVUsage, Errors    cell
	TokenRate, FirstToken, InterToken string
	// KVMeter is empty if the usage is unknown.
	KVMeter string
}

type cell struct {
	Text    string
	Notable bool
}

func cellsOf(f live.Figures) figureCells {
	cells := figureCells{
		Load: cell{f.Load(), f.SlotsFull()}, Waiting: cell{f.Waiting.Count(), f.Waiting.Value > 0},
		KVUsage: cell{f.KVUsage.Percent(), f.KVCacheFull()}, Errors: cell{f.Errors.Count(), f.Errors.Value > 0},
		TokenRate: f.TokenRate.Rate(), FirstToken: f.FirstToken.Mean.Seconds(), InterToken: f.InterToken.Mean.Seconds(),
	}
	if f.KVUsage.Known {
		cells.KVMeter = fmt.Sprintf("%.2f", f.KVUsage.Value)
	}
	return cells
}

func rowOf(t live.Target, now time.Time) row {
	// Through /sd each target is scraped at its own time, and one may no longer be.
	const old = 10 * time.Second
	r := row{
		Name: t.Name, Label: t.Label(), Health: t.Health, SearchText: t.SearchText(), IsLoading: t.State == live.Loading,
		About:   cmp.Or(strings.Join(t.Models, ", "), t.URL, t.Discovery),
		Runtime: cmp.Or(t.Runtime, figure.Dash), Version: t.Version, Figures: cellsOf(t.Figures), NoFigures: t.Figures == live.Figures{},
		Fullness: cell{t.Fullness(), t.IsFull()}, Room: t.Room(),
		Direction: t.Trends.Direction, GPUs: t.GPUNames(), Findings: t.Findings,
	}
	if queue := t.Trends.Queue(); len(queue.Figures) > 0 {
		r.Trend = chart(queue, queue.At[0], t.LastScrape, nil)
	}
	if t.Health == diagnosis.Unknown {
		r.Note = t.Note
	}
	if t.Role != "" {
		r.About += " · " + t.Role
	}
	if age := now.Sub(t.LastScrape); age > old && !t.LastScrape.IsZero() {
		r.About = figure.Duration(age) + " old · " + r.About
	}
	if busy := t.GPUUtilization(); busy.Known {
		r.GPUUtilization = busy.Percent() + " busy"
	}
	return r
}

// serveStatusPage also serves a target's page: a link that is only a query works whether or not a proxy's prefix ends in a slash.
func (s *Server) serveStatusPage(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if query.Has("open") {
		serveLink(w, r)
		return
	}
	if query.Has("target") {
		s.serveTargetPage(w, r)
		return
	}
	page := statusPage{livePage: s.livePage(r, "inference_exporter"), Query: query.Get("q")}
	if show := diagnosis.Health(strings.ToLower(query.Get("show"))); slices.Contains(diagnosis.Healths, show) {
		page.Show = show
	}
	page.Title, page.Filters, page.All.Warnings = troubleIn(page.Report)+page.Title, page.filters(), page.Report.Warnings()
	for _, source := range page.Report.Sources {
		page.All.Skipped = append(page.All.Skipped, source.Skipped...)
	}
	modelOf := map[string]string{}
	for _, m := range page.Report.Models {
		for _, name := range m.Targets {
			modelOf[name] = m.Title()
		}
	}
	var shown []live.Target
	for _, t := range page.Report.Targets {
		if t.State == collector.Up {
			page.Up++
		}
		if (page.Show == "" || page.Show == t.Health) && t.Matches(page.Query) {
			r := rowOf(t, page.Report.Time)
			r.Model = modelOf[t.Name]
			page.Rows, shown = append(page.Rows, r), append(shown, t)
		}
		page.HasGPUs = page.HasGPUs || len(t.GPUs) > 0
	}
	page.Models = page.Report.ModelsOf(shown)
	for _, m := range s.modules() {
		page.All.Backends = append(page.All.Backends, m.Backends...)
		page.All.Orphans = append(page.All.Orphans, m.Orphans...)
	}
	render(s, w, http.StatusOK, "status.html", page)
}

// troubleIn begins the title of the page, so that a tab in the background shows what it last saw. It is empty if nothing is wrong.
func troubleIn(r live.Report) string {
	var parts []string
	for _, health := range []diagnosis.Health{diagnosis.Critical, diagnosis.Warning} {
		if count := r.Count(health); count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", health))
		}
	}
	if len(r.GPUFindings) > 0 {
		parts = append(parts, diagnosis.GPUFault.Label())
	}
	for _, source := range r.Sources {
		if source.State == module.Failing {
			parts = append(parts, source.Name+" failing")
		}
	}
	if parts == nil {
		return ""
	}
	return "⚠ " + strings.Join(parts, ", ") + " · "
}

func (p statusPage) filters() []filter {
	link := func(show diagnosis.Health) string {
		query := url.Values{}
		if show != "" {
			query.Set("show", string(show))
		}
		if p.Query != "" {
			query.Set("q", p.Query)
		}
		return "?" + query.Encode()
	}
	filters := []filter{{Count: len(p.Report.Targets), Link: link(""), Selected: p.Show == ""}}
	for _, health := range diagnosis.Healths {
		if count := p.Report.Count(health); count > 0 || health == p.Show {
			filters = append(filters, filter{health, count, link(health), health == p.Show})
		}
	}
	return filters
}
