package web

import (
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

type targetPage struct {
	livePage
	Target live.Target
	Shards []row
	Hour   live.Hour
	Charts []hourChart
	// Events have the latest first.
	Events []live.Event
	// Scrape is the last one, which Explanation is of.
	Scrape      collector.Status
	Explanation explain.Report
}

type hourChart struct {
	Title, Last, Peak string
	Drawing           template.HTML
}

func (s *Server) serveTargetPage(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("target")
	scrapes, err := s.Collector.Status(name)
	if name == "" || err != nil {
		unknownTarget(w)
		return
	}
	page := targetPage{livePage: s.livePage(r, name), Scrape: scrapes[0], Explanation: explain.OfTarget(scrapes[0])}
	var found bool
	if page.Target, found = page.Report.Target(name); !found {
		unknownTarget(w) // It has just gone.
		return
	}
	if len(page.Target.Findings) > 0 {
		page.Title = "⚠ " + page.Target.Label() + " · " + name
	}
	for _, shard := range page.Target.Shards {
		page.Shards = append(page.Shards, row{Name: shard.Name, Figures: cellsOf(shard.Figures)})
		if shard.Sleeping {
			page.Shards[len(page.Shards)-1].Label = "asleep"
		}
	}
	page.addLastHour()
	render(s, w, http.StatusOK, "target.html", page)
}

func (p *targetPage) addLastHour() {
	p.Hour = live.HourOf(p.Scrape.History, p.Report.Time)
	var marks []time.Time
	for _, e := range slices.Backward(p.Target.Events) {
		if p.Events = append(p.Events, e); e.At.After(p.Hour.From) {
			marks = append(marks, e.At)
		}
	}
	for _, trend := range p.Hour.Trends {
		drawn := hourChart{trend.Title, trend.Last(), trend.Peak(), chart(trend, p.Hour.From, p.Hour.To, marks)}
		if p.Target.State == collector.Pending {
			drawn.Last = figure.Dash // Its last scrape is too old to pass for the present.
		}
		p.Charts = append(p.Charts, drawn)
	}
}
