package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// eachEngine visits all engines at once. An error ends the process, and with it the benchmark.
func eachEngine(addresses []string, visit func(address string)) {
	var visits sync.WaitGroup
	for _, address := range addresses {
		visits.Go(func() {
			defer exitOnFailure()
			visit(address)
		})
	}
	visits.Wait()
}

// runFloor fetches the pages, discards them, and sends a reply that the exporter once gave.
func runFloor(dir string, _ int) {
	addresses := readAddresses(dir)
	reply := must(os.ReadFile(filepath.Join(dir, replyFile)))
	serveChild(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		eachEngine(addresses, func(address string) { get(io.Discard, address+"/metrics", "identity") })
		_, _ = w.Write(reply)
	}))
}

// baseline renames with expfmt, constant metrics and promhttp. It folds nothing and reports no health, so it does less than the exporter.
type baseline struct {
	addresses []string
	runtime   string
	// renamed has a description for each of the engine's families that the exporter uses.
	renamed map[string]renaming
}

type renaming struct {
	desc *prometheus.Desc
	// labels are the names of all the engine's labels in the family.
	labels []string
}

func runBaseline(dir string, _ int) {
	b := &baseline{addresses: readAddresses(dir), renamed: map[string]renaming{}}
	b.learnNames(dir)
	registry := prometheus.NewRegistry()
	registry.MustRegister(b)
	serveChild(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
}

func (b *baseline) learnNames(dir string) {
	body := must(os.ReadFile(filepath.Join(dir, pageFile)))
	parsed := must(page.Read(body, nil, len(body)))
	set := must(mapping.New(mapping.Options{}, mapping.Builtin()))
	mapped := set.Map(mapping.Input{Page: parsed}, nil)
	b.runtime = mapped.Runtime.Name // The exporter has already mapped this page.
	used := map[string]bool{}
	for _, f := range mapped.Explain().EngineFamilies {
		used[f.Name] = f.Used
	}
	for _, f := range parsed.Families {
		if !used[f.Name] {
			continue
		}
		var labels []string
		for _, series := range f.Series {
			for _, label := range series.Labels() {
				labels = append(labels, label.Name)
			}
		}
		labels = slices.Compact(slices.Sorted(slices.Values(labels)))
		name := mapping.DefaultPrefix + f.Name[strings.IndexByte(f.Name, ':')+1:]
		b.renamed[f.Name] = renaming{prometheus.NewDesc(name, f.Help, slices.Concat(labels, []string{"model_instance_name", "runtime"}), nil), labels}
	}
}

func (b *baseline) Describe(chan<- *prometheus.Desc) {}

func (b *baseline) Collect(metrics chan<- prometheus.Metric) {
	eachEngine(b.addresses, func(address string) {
		var body bytes.Buffer
		get(&body, address+"/metrics", "identity")
		parser := expfmt.NewTextParser(model.UTF8Validation)
		for name, family := range must(parser.TextToMetricFamilies(&body)) {
			if to, used := b.renamed[name]; used {
				for _, metric := range family.Metric {
					metrics <- b.rename(to, address, metric)
				}
			}
		}
	})
}

func (b *baseline) rename(to renaming, address string, metric *dto.Metric) prometheus.Metric {
	desc, labels := to.desc, append(make([]string, len(to.labels), len(to.labels)+2), address, b.runtime)
	for _, label := range metric.Label {
		if i := slices.Index(to.labels, label.GetName()); i >= 0 {
			labels[i] = label.GetValue()
		}
	}
	switch {
	case metric.Histogram != nil:
		buckets := make(map[float64]uint64, len(metric.Histogram.Bucket))
		for _, bucket := range metric.Histogram.Bucket {
			buckets[bucket.GetUpperBound()] = bucket.GetCumulativeCount()
		}
		return prometheus.MustNewConstHistogram(desc, metric.Histogram.GetSampleCount(), metric.Histogram.GetSampleSum(), buckets, labels...)
	case metric.Counter != nil:
		return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, metric.Counter.GetValue(), labels...)
	default:
		return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, metric.Gauge.GetValue()+metric.Untyped.GetValue(), labels...)
	}
}
