package web

import (
	"html/template"
	"strconv"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/live"
)

// chart draws a trend over a stretch of time, with an upright line at each of the marks. Where a figure is unknown,
// or nobody scraped, the line has a gap. The style sheet gives the chart its size.
func chart(trend live.Trend, from, to time.Time, marks []time.Time) template.HTML {
	const width, height = 1000, 100
	span := max(to.Sub(from), time.Second)
	moveTo := func(path []byte, command byte, at time.Time, share float64) []byte {
		path = strconv.AppendInt(append(path, command), int64(width*at.Sub(from).Seconds()/span.Seconds()), 10)
		return strconv.AppendInt(append(path, ' '), height-int64(height*min(max(share, 0), 1)), 10)
	}
	svg := []byte(`<svg class="chart" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">`)
	if len(marks) > 0 {
		svg = append(svg, `<path class="marks" d="`...)
		for _, at := range marks {
			svg = append(moveTo(svg, 'M', at, 0), "V0"...)
		}
		svg = append(svg, `"/>`...)
	}
	svg = append(svg, `<path d="`...)
	for i, f := range trend.Figures {
		switch share := f.Over(trend.Top).Value; {
		case !f.Known:
		case i > 0 && trend.Figures[i-1].Known && !trend.FollowsGap(i):
			svg = moveTo(svg, 'L', trend.At[i], share)
		default:
			svg = append(moveTo(svg, 'M', trend.At[i], share), "h0"...) // A figure that stays alone shows as a dot.
		}
	}
	return template.HTML(append(svg, `"/></svg>`...))
}
