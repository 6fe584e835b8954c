package history

import (
	"math"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// hourStep is how far apart the moments of the last hour are kept. Closer ones are joined.
	hourStep = 15 * time.Second
	hour     = time.Hour
)

// Measure is one of the numbers of a whole target.
type Measure int

// The measures. The first ones are as the scrape found them, and those from Generated on are growth since the moment before.
const (
	AllRunning Measure = iota
	AllWaiting
	AllInFlight
	FullestKVCache
	TokenRate
	Generated
	GeneratedSoFar
	Succeeded
	Failed
	// InterTokens and InterTokenSeconds give the mean time per token.
	InterTokens
	InterTokenSeconds

	measureCount
)

// Moment is a whole target at one scrape. Nothing is known of one at which it was down.
type Moment struct {
	At       time.Time
	Measures [measureCount]figure.Figure
}

func (m *Moment) time() time.Time { return m.At }

// MostRunning is how many requests run or, where the server cannot tell, how many may.
func (m *Moment) MostRunning() figure.Figure {
	return m.Measures[AllRunning].Greater(m.Measures[AllInFlight])
}

// join makes the moment stand for the one before it too.
func (m *Moment) join(before *Moment) {
	joinGrowth(m.Measures[Generated:], before.Measures[Generated:])
}

// newMoment takes shards whose latest points are those of this scrape alone.
func newMoment(t *Target, steps []*step) *Moment {
	m := &Moment{At: t.At}
	all := &m.Measures
	for _, group := range summable(steps, t.Runtime) {
		var running, waiting, inFlight figure.Figure
		var growth Counts
		for _, s := range group {
			running, waiting = running.Plus(s.Gauges[Running]), waiting.Plus(s.Gauges[Waiting])
			inFlight = inFlight.Plus(s.Gauges[InFlight])
			all[FullestKVCache] = all[FullestKVCache].Greater(s.Gauges[KVUsage])
			growth.Add(&s.point.Growth)
		}
		succeeded, failed := growth.Outcomes()
		all[AllRunning], all[AllWaiting] = all[AllRunning].Greater(running), all[AllWaiting].Greater(waiting)
		all[AllInFlight] = all[AllInFlight].Greater(inFlight)
		all[Succeeded], all[Failed] = all[Succeeded].Greater(succeeded), all[Failed].Greater(failed)
		all[Generated], all[GeneratedSoFar] = all[Generated].Plus(growth.Counters[GeneratedTokens]), all[GeneratedSoFar].Plus(growth.Counters[TokensSoFar])
		if latency := growth.InterToken; latency.known {
			all[InterTokens], all[InterTokenSeconds] = all[InterTokens].Plus(figure.Of(latency.Count)), all[InterTokenSeconds].Plus(figure.Of(latency.Sum))
		}
	}
	return m
}

// Summable splits shards, which are in order, into the groups within which requests may be added up.
// A Triton ensemble and its steps count the same request, so where a runtime's models overlap, a target has the requests of
// its busiest model. Tokens still add up: only one step generates them.
func (t *Target) Summable(shards []*Shard) [][]*Shard { return summable(shards, t.Runtime) }

func summable[Part interface{ model() ShardID }](parts []Part, runtime mapping.Live) (groups [][]Part) {
	if !runtime.ModelsOverlap {
		return [][]Part{parts}
	}
	for i, part := range parts {
		if i == 0 || part.model() != parts[i-1].model() {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], part)
	}
	return groups
}

func (id ShardID) model() ShardID { return ShardID{Model: id.Model, ServedModel: id.ServedModel} }

// packedMoment takes a quarter of the memory. Seven digits are enough for a chart or an estimate, and NaN is unknown.
type packedMoment struct {
	unixNano int64
	measures [measureCount]float32
}

func pack(m *Moment) packedMoment {
	packed := packedMoment{unixNano: m.At.UnixNano()}
	for i, f := range m.Measures {
		if packed.measures[i] = float32(f.Value); !f.Known {
			packed.measures[i] = float32(math.NaN())
		}
	}
	return packed
}

// addToHour takes a moment that has not been joined with any other.
func (t *Target) addToHour(m Moment) {
	if t.hourEnd != nil {
		if last := len(t.hour) - 1; last >= 0 && t.hourEnd.At.Sub(time.Unix(0, t.hour[last].unixNano)) < Nearly(hourStep) {
			m.join(t.hourEnd)
		} else {
			t.hour = latest(t.hour, len(t.hour)+1, pack(t.hourEnd))
		}
	}
	for len(t.hour) > 0 && m.At.Sub(time.Unix(0, t.hour[0].unixNano)) > hour {
		t.hour = t.hour[1:]
	}
	t.hourEnd = &m
}

// Hour has the moments of the last hour up to the last scrape, about 15 s apart or else as far as the scrapes were.
func (t *Target) Hour() []Moment {
	moments := make([]Moment, len(t.hour), len(t.hour)+1)
	for i, packed := range t.hour {
		moments[i].At = time.Unix(0, packed.unixNano)
		for measure, value := range packed.measures {
			moments[i].Measures[measure] = figure.Of(float64(value))
		}
	}
	return append(moments, *t.hourEnd)
}
