package live

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// historyLength is how many scrapes a trend shows.
const historyLength = 2 * ScrapesPerWindow

// overdue is how long an answer may be awaited before the engine no longer shows as healthy. It is down only at the scrape's timeout.
const overdue = 2 * time.Second

// target is the window of one engine.
type target struct {
	window    time.Duration
	url, name string
	state     collector.State
	runtime   mapping.Live
	// place tells apart deployments of one model name.
	place string
	// models outlast a failure, so that an engine which is down can still be found by them.
	models []string
	shards []*shard
	marks  map[shardID]*[counterCount]marks
	// history is longer than the window, and has less of each scrape.
	history []moment
	tokens  tokenRate

	restarts               int
	restartedAt, downSince time.Time
	// awaitedSince is the first of the latest scrapes that brought no new answer. It is zero if the last one did.
	awaitedSince time.Time
}

// moment is a whole target at one scrape.
type moment struct {
	at                                   time.Time
	running, waiting, kvUsage, tokenRate Figure
	// These are growth since the scrape before.
	generatedTokens, tokensSoFar Figure
	succeeded, failed            float64
}

func (t *target) now() time.Time {
	if len(t.history) == 0 {
		return time.Time{}
	}
	return t.history[len(t.history)-1].at
}

func (t *target) add(status collector.Status) {
	t.name, t.state = status.Name, status.State
	if status.State == collector.Pending {
		t.shards, t.tokens = nil, tokenRate{}
		return
	}
	at := AnsweredAt(status.LastScrape, status.Seconds)
	if !at.After(t.now()) {
		return
	}
	t.runtime = mapping.Live{}
	if runtime := status.RuntimeMappings(); runtime != nil {
		t.runtime = runtime.Live
	}
	t.place = ""
	for _, label := range deploymentLabels {
		t.place += string(status.Labels[label]) + "\x00"
	}
	// What looked like a restart may have been another server behind the same address, so no growth is taken from that page.
	if t.restartedAt.Equal(t.now()) {
		t.shards = nil
	}
	if status.Restarts > t.restarts && len(t.history) > 0 {
		t.restartedAt, t.shards = at, nil
	}
	t.restarts, t.downSince = status.Restarts, since(t.downSince, at, status.State == collector.Down)

	t.addReadings(at, readShards(status))
	if len(t.shards) > 0 || t.models == nil {
		t.models = t.modelNames(string(status.Labels[naming.ModelLabel]))
	}
	t.history = append(slices.Delete(t.history, 0, max(len(t.history)+1-historyLength, 0)), t.moment(at))
	t.tokens = t.tokenRate()
	t.history[len(t.history)-1].tokenRate = t.tokens.perSecond
}

// addReadings drops the shards that have gone, so that their counters are in no sum.
func (t *target) addReadings(at time.Time, readings []*reading) {
	if t.marks == nil || len(t.marks) > 2*maxShards {
		t.marks = map[shardID]*[counterCount]marks{}
	}
	shards := make([]*shard, len(readings))
	for i, next := range readings {
		if t.marks[next.id] == nil {
			t.marks[next.id] = new([counterCount]marks)
		}
		shards[i] = &shard{marks: t.marks[next.id]}
		if old, found := slices.BinarySearchFunc(t.shards, next.id, func(s *shard, id shardID) int { return s.id.compare(id) }); found {
			shards[i] = t.shards[old]
		}
		// Counters speak for a gap in the watching, but a queue may have emptied in it.
		if at.Sub(t.now()) > 2*t.window {
			shards[i].queuedSince = time.Time{}
		}
		shards[i].add(at, next, t.runtime)
	}
	for _, s := range shards {
		s.trackProgress(shards)
	}
	for _, s := range shards {
		s.points = trim(s.points, t.window, func(p *point) time.Time { return p.at })
	}
	t.shards = shards
}

func (t *target) modelNames(given string) []string {
	names := []string{given}
	for _, s := range t.shards {
		names = append(names, s.id.model)
	}
	slices.Sort(names)
	return withoutEmpty(slices.Compact(names))
}

func (t *target) moment(at time.Time) moment {
	m := moment{at: at}
	for _, group := range t.summable(t.shards) {
		var runningNow, waitingNow Figure
		var growth counts
		for _, s := range group {
			runningNow, waitingNow = runningNow.plus(s.gauges[running]), waitingNow.plus(s.gauges[waiting])
			m.kvUsage = m.kvUsage.greater(s.gauges[kvUsage])
			growth.add(&s.latest().growth)
		}
		succeeded, failed := growth.outcomes()
		m.running, m.waiting = m.running.greater(runningNow), m.waiting.greater(waitingNow)
		m.succeeded, m.failed = max(m.succeeded, succeeded.Value), max(m.failed, failed.Value)
		m.generatedTokens = m.generatedTokens.plus(growth.counters[generatedTokens])
		m.tokensSoFar = m.tokensSoFar.plus(growth.counters[tokensSoFar])
	}
	return m
}

func (t *target) span() (longest time.Duration) {
	for _, s := range t.shards {
		longest = max(longest, s.span())
	}
	return longest
}

func (t *target) report(status collector.Status, peers peers, gpus *gpuWindow, now time.Time) Target {
	r := Target{
		Name: status.Name, State: status.State, Runtime: status.Runtime, Version: status.Version, Models: t.models,
		Role: string(status.Labels[naming.RoleLabel]), URL: status.URL, Discovery: status.Discovery, LastScrape: t.now(),
		WindowSeconds: seconds(t.span()), Figures: t.figures(t.shards), Trends: t.trends(), Findings: t.findings(status, peers),
	}
	r.TokenRate = t.tokens.perSecond
	if t.tokens.span > t.span() {
		r.TokensWindowSeconds = seconds(t.tokens.span)
	}
	for _, s := range t.shards {
		r.Role = cmp.Or(r.Role, s.role)
		if name := t.shardName(s); name != "" && s.schedules() {
			r.Shards = append(r.Shards, Shard{name, s.asleep(), t.figures([]*shard{s})})
		}
	}
	if len(t.shards) == 0 && t.state == collector.Up {
		r.WindowSeconds = seconds(min(t.now().Sub(t.history[0].at), t.window))
	}
	gpus.addTo(&r)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return a.Severity.Compare(b.Severity) })
	r.Overdue = t.state == collector.Up && !t.awaitedSince.IsZero() && now.Sub(t.awaitedSince) >= overdue
	r.Health, r.Note = t.health(status, r)
	r.Undecided = t.isUndecided(r, now)
	return r
}

// isUndecided holds for a target that has not been seen for a whole window, is slow to answer, or may be getting into trouble.
func (t *target) isUndecided(r Target, now time.Time) bool {
	if t.state != collector.Up || r.Health == Critical {
		return t.state == collector.Pending
	}
	if r.WindowSeconds < seconds(shortestSpan(t.window)) || now.Sub(t.now()) > max(t.window/2, time.Second) {
		return true
	}
	return slices.ContainsFunc(t.shards, func(s *shard) bool { return diagnosis{target: t, shard: s}.isSuspect() })
}

// shardName is empty for a target's only shard, and for what is counted for the whole server.
func (t *target) shardName(s *shard) string {
	var otherModel, otherEngine bool
	for _, other := range t.shards {
		if other.schedules() {
			otherModel = otherModel || other.id.model != s.id.model || other.id.servedModel != s.id.servedModel
			otherEngine = otherEngine || other.id.engine != s.id.engine
		}
	}
	var parts []string
	if otherModel {
		parts = append(parts, cmp.Or(s.id.servedModel, s.id.model))
	}
	if otherEngine {
		parts = append(parts, s.id.engine)
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func (t *target) health(status collector.Status, r Target) (health Health, note string) {
	health = Healthy
	switch {
	case status.State == collector.Pending:
		health, note = Unknown, "It has not answered yet."
	case status.State == collector.NoMetrics:
		health, note = Unknown, "It serves no metrics, and is asked only now and then: "+status.Error+"."
	case r.Overdue:
		health, note = Unknown, "Its answer is overdue, so these figures are those of the last one."
	case status.NothingMapped && t.runtime.SilentWhenIdle:
		health, note = Unknown, status.Advice
	case status.State == collector.Sleeping && status.Families == 0:
		health, note = Asleep, "It is asleep, so there are no samples: asking for its metrics would wake it."
	case status.State == collector.Sleeping:
		health, note = Asleep, "It is asleep. Its gauges are those that it fell asleep with."
	case len(r.Findings) == 0 && !r.Running.Known && !r.Waiting.Known:
		note = "It does not report its load, so a queue or a hang cannot be seen."
	}
	if len(r.Findings) > 0 {
		health = r.Findings[0].Severity
	}
	return health, note
}

// figures describes some of the target's shards together.
func (t *target) figures(shards []*shard) (f Figures) {
	for i, group := range t.summable(shards) {
		if i == 0 {
			f = t.sum(group)
		} else {
			f = f.withOverlapping(t.sum(group))
		}
	}
	return f
}

func (t *target) sum(shards []*shard) Figures {
	var f Figures
	var growth counts
	everyLimitKnown := true
	for _, s := range shards {
		f.Running, f.Waiting = f.Running.plus(s.gauges[running]), f.Waiting.plus(s.gauges[waiting])
		f.MaxRunning, f.KVUsage = f.MaxRunning.plus(s.gauges[maxRunning]), f.KVUsage.greater(s.gauges[kvUsage])
		everyLimitKnown = everyLimitKnown && (s.gauges[maxRunning].Known || !s.gauges[running].Known)
		f.FreeKVTokens = f.FreeKVTokens.plus(t.freeKVTokens(s))
		if !t.runtime.TokensAtEnd {
			f.TokenRate, f.PromptTokenRate = f.TokenRate.plus(s.rate(generatedTokens)), f.PromptTokenRate.plus(s.rate(promptTokens))
		} else if t.tokens.countedSoFar {
			f.TokenRate = f.TokenRate.plus(s.rate(tokensSoFar))
		}
		growth.add(new(s.growth()))
	}
	if !everyLimitKnown {
		f.MaxRunning = Figure{}
	}
	if f.Running.Known && f.MaxRunning.Known {
		f.FreeSlots = known(max(f.MaxRunning.Value-f.Running.Value, 0))
	}
	f.FirstToken, f.InterToken, f.Preemptions = growth.firstToken.latency(), growth.interToken.latency(), growth.counters[preemptions]
	succeeded, failed := growth.outcomes()
	if f.Errors = failed; succeeded.Known {
		f.ErrorRatio = failed.over(succeeded.Value + failed.Value)
	}
	return f
}

// freeKVTokens takes a capacity that is the whole server's, as vLLM's is, to be split evenly among its shards.
func (t *target) freeKVTokens(s *shard) Figure {
	if !s.gauges[kvCapacity].Known {
		return Figure{}
	}
	var usage Figure
	var users float64
	for _, other := range t.shards {
		if sharesIt := other == s || s.id.engine == "" && other.id.model == s.id.model; sharesIt && other.gauges[kvUsage].Known {
			usage = usage.plus(other.gauges[kvUsage])
			users++
		}
	}
	return known(s.gauges[kvCapacity].Value * max(1-usage.Value/users, 0))
}

func (t *target) trends() Trends {
	if len(t.history) < 2 {
		return Trends{}
	}
	trend := func(of func(*moment) Figure) []Figure {
		figures := make([]Figure, len(t.history))
		for i := range t.history {
			figures[i] = of(&t.history[i])
		}
		if !Peak(figures).Known {
			return nil
		}
		return figures
	}
	return Trends{
		Seconds:   seconds(t.now().Sub(t.history[0].at)),
		TokenRate: trend(func(m *moment) Figure { return m.tokenRate }),
		Running:   trend(func(m *moment) Figure { return m.running }),
		Waiting:   trend(func(m *moment) Figure { return m.waiting }),
		KVUsage:   trend(func(m *moment) Figure { return m.kvUsage }),
	}
}
