//go:build e2e

package capacity

import (
	"flag"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

var objective = flag.Duration("objective", perTokenSLO*1000*time.Millisecond, "the inter_token_latency that the exporter is given for the day, or 0 for none")

var services = []service{
	{"chat", linear, chat, 2},
	{"long-prompts", linear, longPrompts, 5},
	{"reasoning", knee, reasoning, 2},
	{"agents", smallKVCache, agents, 5},
	{"sixteen-slots", sixteenSlots, chat, 2},
}

// scaledObject is what the day reads of keda.yml.
type scaledObject struct {
	Metadata struct{ Namespace string }
	Spec     struct {
		Advanced struct {
			Autoscaler struct {
				Behavior struct {
					ScaleDown struct {
						Seconds int `yaml:"stabilizationWindowSeconds"`
					} `yaml:"scaleDown"`
				}
			} `yaml:"horizontalPodAutoscalerConfig"`
		}
		Triggers []struct {
			Metadata struct{ Query, Threshold string }
		}
	}
}

func (o scaledObject) stabilizationSeconds() int {
	return o.Spec.Advanced.Autoscaler.Behavior.ScaleDown.Seconds
}

// ask runs the triggers for the model in a namespace. A query that gives no series, or several, has failed.
func (o scaledObject) ask(t *testing.T, p *prometheus, namespace string, at time.Time) (replicas []float64, anyFailed bool) {
	for _, trigger := range o.Spec.Triggers {
		threshold, err := strconv.ParseFloat(trigger.Metadata.Threshold, 64)
		testbed.Must(t, err)
		query := strings.ReplaceAll(trigger.Metadata.Query, strconv.Quote(o.Metadata.Namespace), strconv.Quote(namespace))
		if answer := p.query(t, query, at); len(answer) == 1 {
			replicas = append(replicas, float64(answer[0].Value)/threshold)
		}
	}
	return replicas, len(replicas) < len(o.Spec.Triggers)
}

// stored leaves out the buckets and the health series that no rule of the day reads.
func stored(samples []sample.Sample) (vector model.Vector) {
	for _, s := range samples {
		add := func(suffix string, value float64) {
			metric := model.Metric{model.MetricNameLabel: model.LabelValue(s.Series.Family.Name + suffix), "job": "inference_exporter", "instance": "node"}
			for _, label := range s.Series.Labels.Labels {
				metric[model.LabelName(label.Name)] = model.LabelValue(label.Value)
			}
			vector = append(vector, &model.Sample{Metric: metric, Value: model.SampleValue(value)})
		}
		switch family := s.Series.Family; {
		case family.Type == page.Histogram:
			add("_sum", s.Value)
			add("_count", s.Count)
		case family.Key != "" || family.Name == "inference_exporter_target_up":
			add("", s.Value)
		}
	}
	return vector
}

func dayWithThreshold(s service, peak, inFlightPerReplica float64, stabilizationSeconds int) *deployment {
	d := newDeployment(s, peak, &clock{})
	for second := 0.0; second < daySeconds; second += tick {
		d.send(second)
		d.clock.set(second + tick)
		var inFlight float64
		for _, r := range d.ready {
			inFlight += r.inFlight()
		}
		d.scale(second+tick, []float64{inFlight / inFlightPerReplica}, false, stabilizationSeconds)
	}
	return d
}

// The five services are namesakes, in five namespaces of one Prometheus.
func TestADayOfAutoscalingOnTheShippedRules(t *testing.T) {
	t.Parallel()
	var keda scaledObject
	testbed.Must(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, filepath.Join(testbed.Root(), "deploy/kubernetes/keda.yml"))), &keda))
	f, p := newFleet(t, mapping.Objective{Model: "*", InterTokenLatency: *objective}), startPrometheus(t)
	var deployments []*deployment
	for _, s := range services {
		d := newDeployment(s, 5*s.withinObjectives(), &f.clock)
		d.onReady = func(r replica) {
			f.add(t, collector.Target{Name: r.name, Labels: model.LabelSet{"namespace": model.LabelValue(s.name)}, MaxRunningRequests: s.server.Slots}, r.Engine)
		}
		d.onStop = func(r replica) { f.remove(r.name) }
		deployments = append(deployments, d)
	}

	for second := 0.0; second < daySeconds; {
		for _, d := range deployments {
			d.send(second)
		}
		second += tick
		f.set(second)
		p.write(t, "scrape", stored(f.scrape(t)), f.now())
		// As often as the Prometheus Operator does by default.
		if int(second)%30 == 0 {
			p.evaluateRules(t, f.now())
		}
		for _, d := range deployments {
			asked, anyFailed := keda.ask(t, p, d.name, f.now())
			d.scale(second, asked, anyFailed, keda.stabilizationSeconds())
		}
	}

	var hours, hoursOfThreshold float64
	for _, d := range deployments {
		other := dayWithThreshold(d.service, d.peak, 32, keda.stabilizationSeconds())
		hours, hoursOfThreshold = hours+d.replicaHours, hoursOfThreshold+other.replicaHours
		t.Logf("%s: %.0f replica-hours and %.1f%% missed; with 32 in flight, %.0f and %.1f%%",
			d.name, d.replicaHours, 100*d.missed/d.ended, other.replicaHours, 100*other.missed/other.ended)
		if d.missed >= 0.05*d.ended {
			t.Errorf("%s: too many requests missed", d.name)
		}
	}
	if hours >= hoursOfThreshold {
		t.Errorf("it took %.0f replica-hours, and the threshold of 32 took %.0f", hours, hoursOfThreshold)
	}
}
