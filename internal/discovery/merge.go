package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// merged has one target for each endpoint, each with a name of its own.
type merged struct {
	byEndpoint   map[string]mergedTarget
	sourceByName map[string]string
	// duplicates are the targets that lost their endpoint to another, by source.
	duplicates map[string][]module.Note
	// excluded are the Locals in containers that are not to be scraped, by source.
	excluded map[string][]module.Note
	// unwatched are the Locals that have a Problem and that no other source has, by source.
	unwatched map[string][]module.Note
	// awaited are the sources whose next answer a new Local waits for.
	awaited []*sourceState
}

type mergedTarget struct {
	source string
	// wantedName is the one that its source gave it, and name the one that its series have.
	wantedName, name string
}

// targetList is the targets that a merge has kept so far, and what it has left out.
type targetList struct {
	targets []collector.Target
	// keys has each target's endpoint or, for a Local, its localKey.
	keys                []string
	duplicates          []duplicate
	excluded, unwatched map[string][]module.Note
	awaited             []*sourceState
}

type duplicate struct{ source, name, winnerKey string }

func (l *targetList) add(source, key string, t collector.Target) (position int) {
	// A registration's redirects are bounded by its allowed networks, in which the token's holder could name any address anyway.
	t.Discovery, t.OwnPortOnly = source, source != Static && t.AllowedNetworks == nil
	l.targets, l.keys = append(l.targets, t), append(l.keys, key)
	return len(l.targets) - 1
}

// merge takes the sources in order of precedence.
func merge(sources []*sourceState, previous merged) ([]collector.Target, merged) {
	list := &targetList{excluded: map[string][]module.Note{}, unwatched: map[string][]module.Note{}}
	list.addNamed(sources, len(previous.byEndpoint))
	list.addLocals(sources, previous)

	next := merged{
		byEndpoint:   make(map[string]mergedTarget, len(list.targets)),
		sourceByName: make(map[string]string, len(list.targets)),
		duplicates:   map[string][]module.Note{},
		excluded:     list.excluded,
		unwatched:    list.unwatched,
		awaited:      list.awaited,
	}
	next.assignNames(list.targets, list.keys, previous)
	for _, d := range list.duplicates {
		winner := next.byEndpoint[d.winnerKey]
		reason := fmt.Sprintf("it has the same endpoint as the %s target %s", winner.source, winner.name)
		next.duplicates[d.source] = append(next.duplicates[d.source], module.Note{Name: d.name, Reason: reason})
	}
	return list.targets, next
}

func (l *targetList) addNamed(sources []*sourceState, expected int) {
	positionOf := make(map[string]int, expected)
	for _, source := range sources {
		for _, t := range source.latest.Targets {
			endpoint := targeturl.Endpoint(t.URL)
			position, taken := positionOf[endpoint]
			if !taken {
				positionOf[endpoint] = l.add(source.name, endpoint, t)
				continue
			}
			// Within one source, the loser is an older engine, whose GPUs and flags may have been others.
			if winner := &l.targets[position]; winner.Discovery != source.name {
				winner.GPUs, winner.Role = winner.GPUs.Or(t.GPUs), cmp.Or(winner.Role, t.Role)
				if len(winner.Flags) == 0 {
					winner.Flags = t.Flags
				}
			}
			l.duplicates = append(l.duplicates, duplicate{source.name, t.Name, endpoint})
		}
	}
}

// mergeHolders makes one holder of a pod or a container and the processes in it.
func mergeHolders(sources []*sourceState) (holders []collector.Target) {
	byContainer := map[string]int{}
	for _, source := range sources {
		for _, holder := range source.latest.Holders {
			if i, found := byContainer[holder.Container]; found && holders[i].Discovery != source.name {
				holders[i].GPUs.PIDs = slices.Concat(holders[i].GPUs.PIDs, holder.GPUs.PIDs)
				continue
			}
			if holder.Container != "" {
				byContainer[holder.Container] = len(holders)
			}
			holder.HolderOnly, holder.Discovery = true, source.name
			holders = append(holders, holder.Target)
		}
	}
	return holders
}

// assignNames serves the live targets first, whatever their precedence.
// If a name passed from one to another engine, its counters would jump.
func (m merged) assignNames(targets []collector.Target, endpoints []string, previous merged) {
	assign := func(i int, name string) {
		t := &targets[i]
		m.byEndpoint[endpoints[i]] = mergedTarget{source: t.Discovery, wantedName: t.Name, name: name}
		m.sourceByName[name] = t.Discovery
		t.Name = name
	}
	var newcomers, namesakes []int
	for i, t := range targets {
		if before, isLive := previous.byEndpoint[endpoints[i]]; isLive && before.wantedName == t.Name {
			assign(i, before.name)
		} else {
			newcomers = append(newcomers, i)
		}
	}
	for _, i := range newcomers {
		if m.isTaken(targets[i].Name) {
			namesakes = append(namesakes, i)
		} else {
			assign(i, targets[i].Name)
		}
	}
	// Numbers tell apart targets that share even their host, port and path.
	lastNumber := map[string]int{}
	for _, i := range namesakes {
		base := qualifiedName(targets[i])
		name := base
		for m.isTaken(name) {
			lastNumber[base] = max(lastNumber[base], 1) + 1
			name = base + "~" + strconv.Itoa(lastNumber[base])
		}
		assign(i, name)
	}
}

func (m merged) isTaken(name string) bool { return m.sourceByName[name] != "" }

// qualifiedName is name@host:port/path. It leaves out the URL's user and query, which may be secrets.
func qualifiedName(t collector.Target) string {
	name := targeturl.HostPort(t.URL)
	if t.Name != name {
		name = t.Name + "@" + name
	}
	return name + t.URL.EscapedPath()
}
