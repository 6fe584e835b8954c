package web

import (
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

func TestAChartHasAGapWhereNothingIsKnown(t *testing.T) {
	const down = -1
	for name, c := range map[string]struct {
		// seconds are those of the scrapes. A negative one failed.
		seconds []int
		want    string
	}{
		"steady scrapes":              {[]int{0, 60, 120, 180}, "M0 50h0L60 50L120 50L180 50"},
		"a viewer comes":              {[]int{0, 60, 120, 135, 150}, "M0 50h0L60 50L120 50L135 50L150 50"},
		"Prometheus misses a minute":  {[]int{0, 15, 30, 90, 105}, "M0 50h0L15 50L30 50M90 50h0L105 50"},
		"nobody scrapes for 10 min":   {[]int{0, 600}, "M0 50h0M600 50h0"},
		"the engine is down for once": {[]int{0, 15, down * 30, 45}, "M0 50h0L15 50M45 50h0"},
	} {
		trend := live.Trend{Top: 2}
		for _, second := range c.seconds {
			trend.At = append(trend.At, time.Unix(int64(max(second, -second)), 0))
			trend.Figures = append(trend.Figures, figure.Figure{Value: 1, Known: second >= 0})
		}
		if got := string(chart(trend, time.Unix(0, 0), time.Unix(1000, 0), nil)); !strings.Contains(got, `d="`+c.want+`"`) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
