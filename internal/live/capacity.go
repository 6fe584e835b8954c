package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/maruel/natural"

	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Capacity is how full an engine or a model is, by estimate.
type Capacity struct {
	Usage      figure.Figure  `json:"capacity_usage_ratio,omitzero"`
	LastMinute figure.Figure  `json:"capacity_usage_1m_ratio,omitzero"`
	LimitedBy  capacity.Limit `json:"capacity_limited_by,omitempty"`
	// WhyNoUsage says what would bring an estimate. A model that has one may have it for one of its engines.
	WhyNoUsage string `json:"capacity_note,omitempty"`
	// Queues is set while a queue is long or lasts, which an estimate over minutes may not show yet.
	Queues bool `json:"capacity_queueing,omitempty"`
}

func capacityOf(estimate capacity.Estimate, t *Target) Capacity {
	isQueue := func(f diagnosis.Finding) bool {
		return f.Code == diagnosis.SlotLimited || f.Code == diagnosis.KVCacheLimited || f.Code == diagnosis.Queueing
	}
	queues := t.Waiting.Value > max(t.Running.Value, 1) || slices.ContainsFunc(t.Findings, isQueue)
	return Capacity{estimate.Usage, estimate.LastMinute, estimate.LimitedBy, estimate.WhyNot, estimate.Usage.Known && queues}
}

// IsFull reports whether it is full enough for the alert.
func (c Capacity) IsFull() bool { return c.Usage.Value > capacity.Full }

// Fullness writes the usage in steps of 5%, since it is no more exact than that.
func (c Capacity) Fullness() string {
	if c.Usage.Known && c.Usage.Value < capacity.Least {
		return "<" + figure.Of(capacity.Least).Percent()
	}
	return figure.Figure{Value: math.Round(c.Usage.Value*20) / 20, Known: c.Usage.Known}.Percent()
}

// Room says how much more load it can take, or else why that is not known.
func (c Capacity) Room() string {
	if !c.Usage.Known {
		return "no estimate. " + c.WhyNoUsage
	}
	times := func(factor float64) string {
		return strconv.FormatFloat(math.Floor(10*factor+1e-9)/10, 'f', -1, 64)
	}
	least, most := capacity.Range(c.Usage.Value)
	var text string
	switch {
	case c.Queues && !c.IsFull():
		return fmt.Sprintf("%s full over the last minutes, but requests are queueing now", c.Fullness())
	case c.LastMinute.Value > capacity.Full && !c.IsFull():
		return fmt.Sprintf("%s full over the last minutes, but nearly full in the last one", c.Fullness())
	case c.Usage.Value < capacity.Least:
		least, _ = capacity.Range(capacity.Least)
		return fmt.Sprintf("under %s full; can take %.0f times this load or more", figure.Of(capacity.Least).Percent(), math.Floor(least))
	case c.IsFull():
		text = fmt.Sprintf("about %s full; may have no room left", c.Fullness())
	default:
		text = fmt.Sprintf("about %s full; can take %s to %s times this load", c.Fullness(), times(least), times(most))
	}
	return text + "; limited by " + limitInWords[c.LimitedBy]
}

var limitInWords = map[capacity.Limit]string{
	capacity.Compute:      "compute",
	capacity.KVCache:      "KV cache",
	capacity.Slots:        "slots",
	capacity.AssumedSlots: "slots (their number is assumed, because no flag sets it)",
	capacity.Unreported:   "something that it does not report (requests are waiting)",
}

// Model is the engines in sight that serve one model in one place and role.
type Model struct {
	Name string `json:"name"`
	Role string `json:"role,omitempty"`
	// Place has those of the labels cluster, cluster_name and namespace that its engines have.
	Place string `json:"place,omitempty"`
	// Targets are the names of its engines.
	Targets []string `json:"targets"`
	Capacity
	// Assumed is how many of them are busy with no estimate. As in the rules, each is taken to be as full as the others.
	Assumed int `json:"targets_without_estimate,omitempty"`
}

// Title tells the model from its namesakes.
func (m Model) Title() string {
	return strings.Join(withoutEmpty([]string{m.Name, m.Role, m.Place}), " · ")
}

// Engines counts those that the estimate is of.
func (m Model) Engines() string {
	if m.Usage.Known && m.Assumed > 0 {
		return fmt.Sprintf("%d of %d engines", len(m.Targets)-m.Assumed, len(m.Targets))
	}
	return figure.Plural(float64(len(m.Targets)), "engine")
}

// replica is an engine that is up, with the model that it is one of.
type replica struct {
	name, model, role, place string
	isIdle                   bool
	Capacity
}

// replicaOf takes an engine that names no model for a model of its own.
func replicaOf(t *history.Target, described Target, isIdle bool) replica {
	return replica{t.Name, cmp.Or(strings.Join(t.Models, ", "), t.Name), described.Role, diagnosis.Place(t), isIdle, described.Capacity}
}

func (r replica) compare(other replica) int {
	return cmp.Or(natural.Compare(r.model, other.model), strings.Compare(r.model, other.model), strings.Compare(r.place, other.place), strings.Compare(r.role, other.role))
}

// modelsOf has the fullest first.
func modelsOf(replicas []replica) (models []Model) {
	slices.SortStableFunc(replicas, replica.compare)
	for len(replicas) > 0 {
		count := 1
		for count < len(replicas) && replicas[count].compare(replicas[0]) == 0 {
			count++
		}
		models, replicas = append(models, modelOf(replicas[:count])), replicas[count:]
	}
	slices.SortStableFunc(models, func(a, b Model) int { return cmp.Compare(b.Usage.Value, a.Usage.Value) })
	return models
}

func modelOf(replicas []replica) Model {
	first := replicas[0]
	m := Model{Name: first.model, Role: first.role, Place: first.place}
	var sum, lastMinute, fullest figure.Figure
	var estimated float64
	var unestimated string
	for _, r := range replicas {
		m.Targets, m.Queues = append(m.Targets, r.name), m.Queues || r.Queues
		switch {
		case r.Usage.Known:
			sum, lastMinute, estimated = sum.Plus(r.Usage), lastMinute.Plus(r.LastMinute), estimated+1
			if r.Usage.Exceeds(fullest) {
				fullest, m.LimitedBy = r.Usage, r.LimitedBy
			}
		case !r.isIdle:
			m.Assumed++
			m.WhyNoUsage, unestimated = cmp.Or(m.WhyNoUsage, r.WhyNoUsage), cmp.Or(unestimated, r.name)
		}
	}
	if !sum.Known {
		m.WhyNoUsage = cmp.Or(m.WhyNoUsage, first.WhyNoUsage)
		return m
	}
	busyShare := (estimated + float64(m.Assumed)) / float64(len(replicas))
	m.Usage, m.LastMinute = sum.Over(estimated/busyShare), lastMinute.Over(estimated/busyShare)
	if m.Assumed > 0 {
		m.WhyNoUsage = unestimated + " has no estimate. " + m.WhyNoUsage
	}
	return m
}

// ModelsOf returns the models that any of these targets serves.
func (r Report) ModelsOf(targets []Target) []Model {
	shown := map[string]bool{}
	for i := range targets {
		shown[targets[i].Name] = true
	}
	return slices.DeleteFunc(slices.Clone(r.Models), func(m Model) bool {
		return !slices.ContainsFunc(m.Targets, func(name string) bool { return shown[name] })
	})
}
