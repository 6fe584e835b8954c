package mapping

import (
	"slices"
	"strconv"
	"strings"
)

// An aligned histogram does not show which of its bounds are the engine's. These families do, for the queries that must not take an estimate for a fact.
const (
	firstTokenBounds = "first_token_bounds_info"
	lastBound        = "histogram_last_bound_seconds"
)

func describesAlignment(key string) bool { return key == firstTokenBounds || key == lastBound }

func (p *planner) fillOwnBounds(f *family) {
	for _, o := range p.outputs {
		if o.alignment == nil || len(o.series.Bounds) == 0 {
			continue
		}
		own, grid := o.histogram.bounds, o.series.Bounds
		setting := fromSetting{origin: "the engine's buckets of " + o.family.key, constant: 1}
		switch {
		case f.key == firstTokenBounds && o.family.key == "time_to_first_token_seconds":
			p.addSetting(f, p.share(o.series.Labels.With("bounds", sharedBounds(own, grid))), setting)
		case f.key == lastBound && len(own) > 0 && own[len(own)-1] < grid[len(grid)-1]:
			setting.constant = own[len(own)-1]
			p.addSetting(f, p.share(o.series.Labels.With("histogram", o.family.key)), setting)
		}
	}
}

func sharedBounds(own, grid []float64) string {
	var texts []string
	for _, bound := range grid {
		if _, found := slices.BinarySearch(own, bound); found {
			texts = append(texts, strconv.FormatFloat(bound, 'g', -1, 64))
		}
	}
	return strings.Join(texts, ",")
}
