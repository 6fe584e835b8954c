package enginesim

import (
	"fmt"
	"strconv"
	"strings"
)

// page is written as Python's client writes, which most engines use.
type page struct {
	text []byte
	// started is a Unix time.
	started float64
	// withCreated adds the _created gauges of the client's single-process mode.
	withCreated bool
}

// reporter is a shard as one process of an engine reports it.
type reporter struct {
	*shard
	labels string
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

func label(name, value string) string { return name + `="` + escaper.Replace(value) + `"` }

func join(labels ...string) string { return strings.Trim(strings.Join(labels, ","), ",") }

// withBound puts le where Python's client does, in the order of the labels' names.
func withBound(labels, bound string) string {
	before, after, found := strings.Cut(labels, "model_name=")
	if !found {
		return join(labels, label("le", bound))
	}
	return before + label("le", bound) + ",model_name=" + after
}

func pythonNumber(value float64) string {
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func (p *page) header(name, kind string) {
	p.text = fmt.Appendf(p.text, "# HELP %[1]s Simulated value of %[1]s, which no real engine measured.\n# TYPE %[1]s %[2]s\n", name, kind)
}

func (p *page) sample(name, labels string, value float64) {
	if labels != "" {
		labels = "{" + labels + "}"
	}
	p.text = fmt.Appendf(p.text, "%s%s %s\n", name, labels, pythonNumber(value))
}

// reading is one series of each reporter.
type reading struct {
	labels string
	value  func(*shard) float64
}

func total(quantities ...quantity) reading {
	return reading{value: func(s *shard) (sum float64) {
		for _, q := range quantities {
			sum += s.totals[q]
		}
		return sum
	}}
}

func constant(value float64) reading { return reading{value: func(*shard) float64 { return value }} }

func (r reading) times(factor float64) reading {
	return reading{r.labels, func(s *shard) float64 { return r.value(s) * factor }}
}

func (r reading) with(name, value string) reading {
	return reading{join(r.labels, label(name, value)), r.value}
}

func (p *page) scalars(kind, name string, from []reporter, readings []reading) {
	p.header(name, kind)
	for _, reporter := range from {
		for _, r := range readings {
			p.sample(name, join(reporter.labels, r.labels), r.value(reporter.shard))
		}
	}
}

func (p *page) gauge(name string, from []reporter, readings ...reading) {
	p.scalars("gauge", name, from, readings)
}

func (p *page) counter(name string, from []reporter, readings ...reading) {
	p.scalars("counter", name, from, readings)
	p.created(strings.TrimSuffix(name, "_total"), from, readings)
}

func (p *page) created(name string, from []reporter, readings []reading) {
	if !p.withCreated {
		return
	}
	var times []reading
	for _, r := range readings {
		times = append(times, reading{r.labels, constant(p.started).value})
	}
	p.gauge(name+"_created", from, times...)
}

func (p *page) histogram(name string, from []reporter, q quantity) {
	p.header(name, "histogram")
	for _, reporter := range from {
		h, count := reporter.histograms[q], 0.0
		for i, inBucket := range h.counts {
			bound := "+Inf"
			if i < len(h.bounds) {
				bound = pythonNumber(h.bounds[i])
			}
			count += inBucket
			p.sample(name+"_bucket", withBound(reporter.labels, bound), count)
		}
		p.sample(name+"_count", reporter.labels, count)
		p.sample(name+"_sum", reporter.labels, h.sum)
	}
	p.created(name, from, []reading{{}})
}
