//go:build e2e

package capacity

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/encoding/protowire"
	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// prometheus is a real one, on simulated time. Its own scrapes and rules follow the wall clock,
// so samples are written to it with their time, and it is asked for each rule's result at that time.
type prometheus struct {
	url   string
	rules []rule
	// written has the series of the last write, by who wrote it.
	written map[string]map[model.Fingerprint]model.Metric
}

type rule struct{ Record, Expr string }

func startPrometheus(t *testing.T) *prometheus {
	var shipped struct {
		Groups []struct {
			Name  string
			Rules []rule
		}
	}
	testbed.Must(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, filepath.Join(testbed.Root(), "mixin/generated/rules.yml"))), &shipped))
	p := &prometheus{url: testbed.StartPrometheus3(t, "", "--web.enable-remote-write-receiver").URL, written: map[string]map[model.Fingerprint]model.Metric{}}
	for _, group := range shipped.Groups {
		if group.Name == "inference-exporter-deployments.rules" {
			p.rules = group.Rules
		}
	}
	return p
}

func (p *prometheus) evaluateRules(t *testing.T, at time.Time) {
	for _, r := range p.rules {
		result := p.query(t, r.Expr, at)
		for _, s := range result {
			s.Metric[model.MetricNameLabel] = model.LabelValue(r.Record)
		}
		p.write(t, r.Record, result, at)
	}
}

func (p *prometheus) query(t *testing.T, expression string, at time.Time) model.Vector {
	body, err := testbed.Get(p.url + "/api/v1/query?" + url.Values{"query": {expression}, "time": {at.Format(time.RFC3339)}}.Encode())
	testbed.Must(t, err)
	var reply struct {
		Data struct{ Result model.Vector }
	}
	testbed.Must(t, json.Unmarshal([]byte(body), &reply))
	return reply.Data.Result
}

// write marks the series as stale that the writer had last time and now lacks, as a scrape and a rule do.
func (p *prometheus) write(t *testing.T, writer string, samples model.Vector, at time.Time) {
	const staleMarker = 0x7ff0000000000002
	var request []byte
	gone, current := p.written[writer], map[model.Fingerprint]model.Metric{}
	for _, s := range samples {
		fingerprint := s.Metric.FastFingerprint()
		request, current[fingerprint] = appendSeries(request, s.Metric, math.Float64bits(float64(s.Value)), at), s.Metric
		delete(gone, fingerprint)
	}
	for _, metric := range gone {
		request = appendSeries(request, metric, staleMarker, at)
	}
	p.written[writer] = current
	header := http.Header{"Content-Encoding": {"snappy"}, "Content-Type": {"application/x-protobuf"}}
	status, body, err := testbed.Request(http.MethodPost, p.url+"/api/v1/write", string(snappy.Encode(nil, request)), header)
	if err != nil || status != http.StatusNoContent {
		t.Fatalf("remote write: %d %s %v", status, body, err)
	}
}

// appendSeries adds one sample to a WriteRequest of the remote write protocol 1.0.
func appendSeries(request []byte, metric model.Metric, valueBits uint64, at time.Time) []byte {
	field := func(message []byte, number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
	}
	var series []byte
	for _, name := range slices.Sorted(maps.Keys(metric)) {
		series = field(series, 1, field(field(nil, 1, []byte(name)), 2, []byte(metric[name])))
	}
	sample := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), valueBits)
	sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli()))
	return field(request, 1, field(series, 2, sample))
}
