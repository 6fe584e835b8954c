// Package history keeps a few numbers of every scrape, whoever asked for it. It has no timer and no clock, and its size is bounded.
//
// A target has its latest scrapes for each shard, an hour of the whole target at 15 s, and a short list of events.
package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// State is how a scrape went.
type State string

// The states.
const (
	Pending   State = "pending"
	Up        State = "up"
	Down      State = "down"
	Asleep    State = "sleeping"
	NoMetrics State = "no_metrics"
)

// Scrape is what one request to an engine found, apart from its numbers.
type Scrape struct {
	// At is when the engine answered: a busy one reads its counters only just before that.
	At time.Time
	// Window is how far back rates and findings look.
	Window   time.Duration
	Name     string
	Labels   model.LabelSet
	State    State
	Runtime  mapping.Live
	Capacity mapping.Capacity
	Version  string
	// Restarted is set if the engine has started anew since the scrape before.
	Restarted bool
	// OnDemand is set for an engine that a manager starts and ends at will.
	OnDemand bool
	// NothingMapped is set for a page that fills no unified family.
	NothingMapped bool
	// Unreadable is set for an engine that is Down only in that its metrics cannot be read.
	Unreadable bool
	// Unreachable is set for an engine that is Down in that it took no connection.
	Unreachable bool
	// IdleLoad is the flag with which the engine tells of requests that it has yet to schedule.
	IdleLoad              launch.Need
	Reason, Error, Advice string
}

// Target is an engine's history up to one scrape. It is immutable.
type Target struct {
	Scrape
	// Shards are in order. A target that is down has none.
	Shards []*Shard
	// Recent has more of the latest scrapes than a window does. It is never empty.
	Recent []*Moment
	Events []Event
	// Models outlast a failure, so that an engine which is down can still be found by them.
	Models []string
	// KnownVersion is the last one that was known.
	KnownVersion string
	Tokens       Tokens
	StateSince   time.Time
	// AnsweredAt is the last scrape at which it was not Down, and WorkedAt the last that counted a token or a request.
	AnsweredAt, WorkedAt time.Time
	Restarts             int
	// RestartedAt has the latest restarts. ReturnedAt has when it answered again after it had taken no connections,
	// which is all that shows of a restart where the engine tells no start time and has counted nothing.
	RestartedAt, ReturnedAt []time.Time

	// hourEnd follows hour, and may yet be joined with the next moment.
	hour    []packedMoment
	hourEnd *Moment
}

// Latest is the moment of the last scrape.
func (t *Target) Latest() *Moment { return t.Recent[len(t.Recent)-1] }

// Span is the longest time that a shard's window covers.
func (t *Target) Span() (longest time.Duration) {
	for _, s := range t.Shards {
		longest = max(longest, s.Span())
	}
	return longest
}

// Watched is how much time the scrapes of the window cover, whatever they found.
func (t *Target) Watched() time.Duration { return t.At.Sub(windowOf(t.Recent, t.Window)[0].At) }

// ShardName is empty for a target's only shard, and for what is counted for the whole server.
func (t *Target) ShardName(s *Shard) string {
	var model, engine string
	for _, other := range t.Shards {
		if other.Schedules() && other.model() != s.model() {
			model = cmp.Or(s.ServedModel, s.Model)
		}
		if other.Schedules() && other.Engine != s.Engine {
			engine = s.Engine
		}
	}
	return strings.TrimSpace(model + " " + engine)
}

// Recorder makes one target's history. Its zero value is ready. It is not safe for concurrent use, but what it returns is.
type Recorder struct {
	target *Target
	marks  map[ShardID]*[counterCount]marks
	// distrusts is set if no growth may be taken from the last page.
	distrusts bool
	// beforeFailure has the shards of the last answer, for as long as scrapes fail only briefly.
	beforeFailure []*Shard
	// wasGone is set if it has been Unreachable since it last answered.
	wasGone bool
}

// Target is nil before the first scrape.
func (r *Recorder) Target() *Target { return r.target }

// Add takes a scrape, with what Read made of its samples.
func (r *Recorder) Add(scrape Scrape, readings []*Reading) {
	t := *cmp.Or(r.target, &Target{})
	before := t.Scrape
	if !scrape.At.After(before.At) {
		return
	}
	t.Scrape = scrape
	gap, sinceAnswer := t.At.Sub(before.At), t.At.Sub(t.AnsweredAt)
	r.noteEvents(&t, before)

	if gap > LongestGap {
		t.Recent, t.StateSince = nil, t.At
	}
	if sinceAnswer > LongestGap || t.Restarted {
		r.beforeFailure = nil
	}
	if gap > LongestGap || t.Restarted || r.distrusts {
		t.Shards = nil
	}
	// What looks like a restart may be another server behind the same address.
	r.distrusts = t.Restarted

	steps, joins := r.steps(&t, readings, gap), isProvisional(t.Recent, closest)
	r.bridgeFailure(&t, steps, sinceAnswer)
	moment := newMoment(&t, steps, gap)
	alone, earlier := *moment, t.Recent
	if joins {
		moment.join(t.Latest())
		earlier = earlier[:len(earlier)-1]
	}
	t.Recent, t.Shards = latest(earlier, mostRecent, moment), make([]*Shard, len(steps))
	for i, s := range steps {
		if t.Shards[i] = s.finish(joins, t.Window); s.showsWork() {
			t.WorkedAt = t.At
		}
	}
	t.Tokens = t.tokens()
	moment.Measures[TokenRate], alone.Measures[TokenRate] = t.Tokens.PerSecond, t.Tokens.PerSecond
	t.addToHour(alone)
	if len(t.Shards) > 0 || t.Models == nil {
		t.Models = t.modelNames()
	}
	r.target = &t
}

// steps leaves out the shards that have gone, so that their counters are in no sum.
func (r *Recorder) steps(t *Target, readings []*Reading, gap time.Duration) []*step {
	if r.marks == nil || len(r.marks) > 2*maxShards {
		r.marks = map[ShardID]*[counterCount]marks{}
	}
	steps := make([]*step, len(readings))
	for i, next := range readings {
		if r.marks[next.ShardID] == nil {
			r.marks[next.ShardID] = new([counterCount]marks)
		}
		var before Shard
		if old, found := slices.BinarySearchFunc(t.Shards, next.ShardID, (*Shard).compare); found {
			before = *t.Shards[old]
		}
		steps[i] = newStep(before, next, r.marks[next.ShardID], t, gap)
	}
	for _, s := range steps {
		s.trackProgress(steps, gap)
	}
	return steps
}

// bridgeFailure keeps a scrape or two that fail from making the history forget how long a trouble has lasted.
func (r *Recorder) bridgeFailure(t *Target, steps []*step, sinceAnswer time.Duration) {
	if t.State == Down {
		if len(t.Shards) > 0 {
			r.beforeFailure = t.Shards
		}
		return
	}
	for _, s := range steps {
		if i, found := slices.BinarySearchFunc(r.beforeFailure, s.ShardID, (*Shard).compare); found {
			s.resume(r.beforeFailure[i], sinceAnswer, t.Window)
		}
	}
	r.beforeFailure = nil
}

func (t *Target) modelNames() []string {
	names := []string{string(t.Labels[naming.ModelLabel])}
	for _, s := range t.Shards {
		names = append(names, s.Model)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// NoteUsage adds the estimate of capacity, which is made from the history, to its last scrape.
// It changes the Target, so it must follow Add before that is handed to anyone else.
func (r *Recorder) NoteUsage(usage figure.Figure) {
	if noted := &r.target.hourEnd.Measures[Usage]; *noted != usage { // If Add has left out a scrape, the Target is not new.
		*noted = usage
	}
}

// Interrupt is for a target that has gone, and may come back. It lets go of the shards, which take most of the memory.
func (r *Recorder) Interrupt() {
	if r.target != nil {
		r.target, r.marks, r.beforeFailure = new(*r.target), nil, nil
		r.target.Shards = nil
	}
}

// Memory estimates the bytes that the history takes.
func (r *Recorder) Memory() (bytes int64) {
	const fixed, perMoment, perPacked, perEvent, perName, perMarks = 2400, 390, 104, 300, 100, 1500
	t := r.target
	if t == nil {
		return 0
	}
	for _, shards := range [][]*Shard{t.Shards, r.beforeFailure} {
		for _, s := range shards {
			bytes += s.memory()
		}
	}
	return bytes + int64(fixed+perMoment*len(t.Recent)+perPacked*len(t.hour)+perEvent*len(t.Events)+perName*len(t.Models)+perMarks*len(r.marks))
}
