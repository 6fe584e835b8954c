package discovery

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

const (
	// Linger is how long an engine that has crashed stays a target, down. It is as long as the mixin misses a model that has vanished.
	Linger = 2 * time.Hour
	// LongestLoad is how long an engine may take to listen. After that it counts as skipped, and is watched less closely.
	LongestLoad = 15 * time.Minute
)

// Local is an engine that nobody named: a process or a container. If another source has the same engine, under whichever
// address, a Local only adds to that target what it knows.
type Local struct {
	// Target has a name that is unique within its source. With no URL, the engine cannot be asked from here.
	collector.Target
	// Problem says why it has no URL. That is a warning, unless another source has the engine.
	Problem string
	// Aliases are other host:port that lead to the engine.
	Aliases []string
	// Container is the id of the one that the engine runs in, if any, and Port is the engine's port in there.
	Container string
	Port      uint16
	// ListensSince is set for a process in a container, which an earlier source may have yet to look at.
	ListensSince time.Time
	// Ended marks an engine that has gone. It stays a target only if it was one.
	Ended bool
}

// AsHolder names a follower's model, by its launch unless its labels do. With no model, its GPUs would count for nobody.
func (l Local) AsHolder(launchedModel string) (holder Local, isKnown bool) {
	l.Labels = model.LabelSet{naming.ModelLabel: model.LabelValue(launchedModel)}.Merge(l.Labels)
	return l, l.Labels[naming.ModelLabel] != ""
}

// Listens is false for an engine that is known not to.
func (l Local) Listens() bool {
	_, isRefused := l.Guard.(Refusal)
	return !isRefused
}

func (l Local) addresses() []string {
	if l.URL == nil {
		return l.Aliases
	}
	return append([]string{l.URL.Host}, l.Aliases...)
}

// Ended returns what is left of an engine that has gone.
func Ended(engine Local, cause string) Local {
	engine.Ended, engine.Guard, engine.GPUs, engine.ModelPIDs, engine.OnDemand = true, Refusal(cause), collector.GPUClaim{}, nil, false
	return engine
}

// localMerge adds the Locals to the targets that somebody named.
type localMerge struct {
	*targetList
	previous merged
	// byAddress and byContainerPort have positions in the list.
	byAddress       map[string]int
	byContainerPort map[containerPort]int
	// whyExcluded and isCovered are by a container's id.
	whyExcluded map[string]string
	isCovered   map[string]bool
}

type containerPort struct {
	container string
	port      uint16
}

// localKey stands where another target has its endpoint. A Local keeps it when a restart changes its address.
func localKey(source, name string) string { return source + " " + name }

func (l *targetList) addLocals(sources []*sourceState, previous merged) {
	if !slices.ContainsFunc(sources, func(source *sourceState) bool { return len(source.latest.Local) > 0 }) {
		return
	}
	m := localMerge{l, previous, map[string]int{}, map[containerPort]int{}, map[string]string{}, map[string]bool{}}
	for position, t := range slices.Backward(l.targets) {
		m.byAddress[targeturl.HostPort(t.URL)] = position
	}
	for i, source := range sources {
		maps.Copy(m.whyExcluded, source.latest.Excluded)
		for _, engine := range source.latest.Local {
			m.addLocal(engine, source, sources[:i])
		}
		for _, id := range source.latest.Covered {
			m.isCovered[id] = true
		}
	}
}

func (m localMerge) addLocal(engine Local, source *sourceState, earlier []*sourceState) {
	key := localKey(source.name, engine.Name)
	_, wasTarget := m.previous.byEndpoint[key]
	if engine.Ended {
		// Its addresses may be another engine's by now, so they are not compared.
		if wasTarget {
			m.add(source.name, key, engine.Target)
		}
		return
	}
	if position, found := m.sameEngine(source.name, engine); found {
		m.enrich(position, source.name, engine)
		return
	}
	if engine.URL == nil && m.isCovered[engine.Container] {
		return
	}
	if reason, isExcluded := m.whyExcluded[engine.Container]; isExcluded {
		m.excluded[source.name] = append(m.excluded[source.name], module.Note{Name: engine.Name, Reason: reason})
		return
	}
	if awaited := mustAwait(engine, source, earlier); awaited != nil && !wasTarget {
		m.awaited = append(m.awaited, awaited)
		return
	}
	if engine.URL == nil {
		m.unwatched[source.name] = append(m.unwatched[source.name], module.Note{Name: engine.Name, Reason: engine.Problem})
		return
	}
	m.claim(m.add(source.name, key, engine.Target), engine)
}

// mustAwait returns the source whose next answer is needed before an engine becomes a target, or nil.
func mustAwait(engine Local, source *sourceState, earlier []*sourceState) *sourceState {
	for _, other := range earlier {
		switch {
		case other.heardAt.IsZero() && time.Now().Before(other.awaitedUntil):
			return other // It may have the engine under another name.
		case other.findsLocals && other.heardAt.Before(engine.ListensSince):
			return other // It may have the container, or exclude it.
		case source.heardAt.Before(other.changedAt):
			return source // The other may have just dropped an engine that has ended, which this source has yet to notice.
		}
	}
	return nil
}

// sameEngine looks among the other sources' targets. A source knows best whether two of its own are one.
func (m localMerge) sameEngine(source string, engine Local) (position int, found bool) {
	if position, found := m.byContainerPort[containerPort{engine.Container, engine.Port}]; found && m.targets[position].Discovery != source {
		return position, true
	}
	for _, address := range engine.addresses() {
		if position, found := m.byAddress[address]; found && m.targets[position].Discovery != source {
			return position, true
		}
	}
	return 0, false
}

func (m localMerge) enrich(position int, source string, engine Local) {
	if engine.URL != nil {
		m.duplicates = append(m.duplicates, duplicate{source, engine.Name, m.keys[position]})
		m.claim(position, engine)
	}
	winner := &m.targets[position]
	// What answers at the address may be another engine. And a URL with a query picks just one of a router's models.
	if !engine.Listens() || winner.URL.RawQuery != "" {
		return
	}
	winner.Role, winner.OnDemand = cmp.Or(engine.Role, winner.Role), winner.OnDemand || engine.OnDemand
	if engine.ModelPIDs != nil {
		winner.ModelPIDs = engine.ModelPIDs
	}
	// Each source is closer to the running engine than the one before: a model's parameters may have been edited since it started.
	if len(engine.Flags) > 0 {
		winner.Flags = engine.Flags
	}
	pids := slices.Concat(winner.GPUs.PIDs, engine.GPUs.PIDs)
	slices.Sort(pids)
	winner.GPUs = winner.GPUs.Or(engine.GPUs)
	winner.GPUs.PIDs = slices.Compact(pids)
}

// claim lets later sources find a target by all that leads to this engine.
func (m localMerge) claim(position int, engine Local) {
	if engine.Container != "" && engine.Port != 0 {
		m.byContainerPort[containerPort{engine.Container, engine.Port}] = position
	}
	for _, address := range engine.addresses() {
		if _, taken := m.byAddress[address]; !taken && engine.Listens() {
			m.byAddress[address] = position
		}
	}
}
