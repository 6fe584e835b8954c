package web

import (
	"html/template"
	"strconv"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

// chart draws a trend from 0 up to top, with its latest figure at the right edge and a gap for one that is unknown.
// The style sheet gives it its size.
func chart(trend []figure.Figure, top float64) template.HTML {
	const height = 100
	if len(trend) < 2 {
		return ""
	}
	svg := []byte(`<svg class="chart" viewBox="0 0 `)
	svg = strconv.AppendInt(svg, int64(len(trend)-1), 10)
	svg = append(svg, ` 100" preserveAspectRatio="none" aria-hidden="true"><path d="`...)
	penIsDown := false
	for x, f := range trend {
		if f.Known {
			command := "M"
			if penIsDown {
				command = "L"
			}
			svg = strconv.AppendInt(append(svg, command...), int64(x), 10)
			svg = strconv.AppendInt(append(svg, ' '), height-int64(height*min(f.Value/max(top, 1), 1)), 10)
		}
		penIsDown = f.Known
	}
	return template.HTML(append(svg, `"/></svg>`...))
}
