package history

import (
	"cmp"
	"iter"
	"math"
	"slices"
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
	BusiestShardRunning
	FullestKVCache
	TokenRate
	// Usage is the estimate of capacity. Only the moments of the Hour have it.
	Usage
	Generated
	GeneratedSoFar
	Succeeded
	Failed
	// InterTokens and InterTokenSeconds give the mean time per token.
	InterTokens
	InterTokenSeconds
	// Prompted leaves out the cached tokens, where the engine tells them apart.
	Prompted
	Accepted
	Stepped
	SecondsInDecode
	SecondsInPrefill
	// These are the mean of a gauge over the shards, times the seconds since the scrape before. Over time they give a mean that no pace of scrapes distorts.
	RunningSeconds
	KVCacheSeconds
	// QueuedSeconds counts 1 for a shard in which a request waits for capacity.
	QueuedSeconds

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
func newMoment(t *Target, steps []*step, gap time.Duration) *Moment {
	m := &Moment{At: t.At}
	all := &m.Measures
	for _, group := range summable(steps, t.Runtime) {
		var running, waiting, inFlight figure.Figure
		var growth Counts
		for _, s := range group {
			running, waiting = running.Plus(s.Gauges[Running]), waiting.Plus(s.Gauges[Waiting])
			inFlight = inFlight.Plus(s.Gauges[InFlight])
			all[BusiestShardRunning] = all[BusiestShardRunning].Greater(s.Gauges[Running])
			all[FullestKVCache] = all[FullestKVCache].Greater(s.Gauges[KVUsage])
			growth.Add(&s.point.Growth)
		}
		succeeded, failed := growth.Outcomes()
		all[AllRunning], all[AllWaiting] = all[AllRunning].Greater(running), all[AllWaiting].Greater(waiting)
		all[AllInFlight] = all[AllInFlight].Greater(inFlight)
		all[Succeeded], all[Failed] = all[Succeeded].Greater(succeeded), all[Failed].Greater(failed)
		all[Generated], all[GeneratedSoFar] = all[Generated].Plus(growth.Counters[GeneratedTokens]), all[GeneratedSoFar].Plus(growth.Counters[TokensSoFar])
		all[Prompted] = all[Prompted].Plus(cmp.Or(growth.Counters[ComputedTokens], growth.Counters[PromptTokens]))
		all[Accepted], all[Stepped] = all[Accepted].Plus(growth.Counters[AcceptedTokens]), all[Stepped].Plus(growth.Counters[Steps])
		all[SecondsInDecode] = all[SecondsInDecode].Plus(growth.Counters[DecodeSeconds])
		all[SecondsInPrefill] = all[SecondsInPrefill].Plus(growth.Counters[PrefillSeconds])
		if latency := growth.InterToken; latency.known {
			all[InterTokens], all[InterTokenSeconds] = all[InterTokens].Plus(figure.Of(latency.Count)), all[InterTokenSeconds].Plus(figure.Of(latency.Sum))
		}
	}
	if gap <= LongestGap {
		m.addOccupancy(steps, gap)
	}
	return m
}

func (m *Moment) addOccupancy(steps []*step, gap time.Duration) {
	var running, kvCache, queued figure.Figure
	var shards float64
	for _, s := range steps {
		if !s.Works() {
			continue
		}
		shards++
		running, kvCache = running.Plus(s.Gauges[Running]), kvCache.Plus(s.Gauges[KVUsage])
		if s.waitsForCapacity() {
			queued.Value++
		}
		queued.Known = true
	}
	per := shards / gap.Seconds()
	m.Measures[RunningSeconds], m.Measures[KVCacheSeconds], m.Measures[QueuedSeconds] = running.Over(per), kvCache.Over(per), queued.Over(per)
}

// Summable splits shards, which are in order, into the groups within which requests may be added up.
// A Triton ensemble and its steps count the same request, so where a runtime's models overlap, a target has the requests of
// its busiest model. Tokens still add up: only one step generates them.
func (t *Target) Summable(shards []*Shard) [][]*Shard { return summable(shards, t.Runtime) }

// ByModel splits the target's shards into those of each model.
func (t *Target) ByModel() [][]*Shard { return byModel(t.Shards) }

type ofModel interface{ model() ShardID }

func summable[Part ofModel](parts []Part, runtime mapping.Live) [][]Part {
	if runtime.ModelsOverlap {
		return byModel(parts)
	}
	return [][]Part{parts}
}

func byModel[Part ofModel](parts []Part) (groups [][]Part) {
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
	moments := make([]Moment, 0, len(t.hour)+1)
	for m := range t.Backward() {
		moments = append(moments, *m)
	}
	slices.Reverse(moments)
	return moments
}

// Backward yields the moments of Hour, the latest first. It reuses their memory, so the caller must copy what it keeps.
func (t *Target) Backward() iter.Seq[*Moment] {
	return func(yield func(*Moment) bool) {
		m := *t.hourEnd
		for i := len(t.hour) - 1; yield(&m) && i >= 0; i-- {
			m.At = time.Unix(0, t.hour[i].unixNano)
			for measure, value := range &t.hour[i].measures {
				m.Measures[measure] = figure.Figure{}
				if !math.IsNaN(float64(value)) {
					m.Measures[measure] = figure.Figure{Value: float64(value), Known: true}
				}
			}
		}
	}
}
