// Package running follows the engines among a host's processes, for the sources of processes and of containers.
package running

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// Nothing announces that a process has replaced its program, as a script does that ends in exec. An engine is of no use
// until it listens, so a new listening socket makes a scan read every command line again: a sweep.
const (
	// sweepsAtOnce and sweepInterval bound that work on a host where sockets keep opening.
	sweepsAtOnce  = 5
	sweepInterval = time.Minute
	// A few are also read on each scan, in turns, for the engines whose sockets are in another network namespace.
	interpretersPerScan, othersPerScan = 100, 25
)

// Scanner follows the host's processes. Reading every command line takes ten times as long as listing them, so it remembers
// which are no engines.
type Scanner struct {
	mappings *mapping.Set
	scans    int
	others   map[int]other
	// known are the engines and the managers.
	known map[int]*Process

	// listeners are those of the last scan.
	listeners  map[proc.Listener]bool
	sweepIsDue bool
	sweeps     *rate.Limiter
}

// NewScanner has seen no process yet.
func NewScanner() *Scanner {
	return &Scanner{sweeps: rate.NewLimiter(rate.Every(sweepInterval), sweepsAtOnce)}
}

// other is a process that is no engine.
type other struct {
	isInterpreter bool
	// isSettled is false at first sight, when a process may be between its fork and its exec.
	isSettled bool
}

// Census is what a scan saw besides the engines.
type Census struct {
	Processes int
	// Hidden says that some processes could not be seen or read.
	Hidden bool
	// Stuck are the processes whose files gave no answer.
	Stuck []int
}

// Scan brings the list of engines up to date.
func (s *Scanner) Scan(system *proc.FS, mappings *mapping.Set, now time.Time) (Census, error) {
	// Sockets come first: a process that listens has had its exec, so the command line that is read later shows it.
	listeners, err := system.AllListeners()
	if err != nil {
		return Census{}, err
	}
	listed, err := system.PIDs()
	if err != nil {
		return Census{}, err
	}
	seen := Census{Processes: len(listed), Hidden: !slices.Contains(listed, 1)}
	isDue, isSweep, sameRules := s.turns(), s.startsSweep(listeners), mappings == s.mappings
	next := *s
	next.mappings, next.scans, next.others, next.known = mappings, s.scans+1, make(map[int]other, len(listed)), map[int]*Process{}
	var newcomers []*Process
	for _, pid := range listed {
		known, isOther := s.others[pid]
		if isOther && sameRules && known.isSettled && !isSweep && !isDue(pid, known) {
			next.others[pid] = known
			continue
		}
		before := s.known[pid]
		if before != nil && before.mappings == mappings && before.isUnchanged(system) {
			next.known[pid] = before
			continue
		}
		var engine *Process
		args, err := system.CmdLine(pid)
		seen.Hidden = seen.Hidden || errors.Is(err, fs.ErrPermission)
		if err == nil {
			engine, err = examine(system, pid, args, mappings)
		}
		switch {
		case errors.Is(err, proc.ErrStuck):
			// An engine that hangs is the one that people most need to see, so it stays as it was.
			if seen.Stuck = append(seen.Stuck, pid); before == nil {
				continue
			}
			engine = before
		case engine == nil:
			next.others[pid] = other{isInterpreter: launch.IsInterpreter(args), isSettled: isOther}
			continue
		case before != nil && before.startTime == engine.startTime:
			engine.Parent, engine.Manager, engine.FirstSeen = before.Parent, before.Manager, before.FirstSeen
		default:
			newcomers = append(newcomers, engine)
		}
		next.known[pid] = engine
	}
	for _, engine := range newcomers {
		engine.FirstSeen = now
		next.placeInFamily(system, engine)
	}
	*s = next
	return seen, nil
}

// startsSweep reports whether this scan is one. A sweep that would be one too many waits for a later scan.
func (s *Scanner) startsSweep(listeners []proc.Listener) bool {
	before := s.listeners
	s.listeners = make(map[proc.Listener]bool, len(listeners))
	for _, listener := range listeners {
		s.listeners[listener] = true
		s.sweepIsDue = s.sweepIsDue || !before[listener]
	}
	if !s.sweepIsDue || !s.sweeps.Allow() {
		return false
	}
	s.sweepIsDue = false
	return true
}

// turns returns the test for whether a process is to be read again in this scan.
func (s *Scanner) turns() func(pid int, known other) bool {
	interpreters := 0
	for _, known := range s.others {
		if known.isInterpreter {
			interpreters++
		}
	}
	scansForInterpreters, scansForRest := interpreters/interpretersPerScan+1, (len(s.others)-interpreters)/othersPerScan+1
	return func(pid int, known other) bool {
		if known.isInterpreter {
			return (pid+s.scans)%scansForInterpreters == 0
		}
		return (pid+s.scans)%scansForRest == 0
	}
}

// placeInFamily finds the engine and the manager above a process.
func (s *Scanner) placeInFamily(system *proc.FS, p *Process) {
	for _, pid := range system.Ancestors(p.PID) {
		switch ancestor := s.known[pid]; {
		case ancestor == nil:
		case ancestor.isManager():
			p.Manager = cmp.Or(p.Manager, ancestor)
		case ancestor.includesItsChildren(system):
			p.Parent = ancestor
		}
	}
}

// Engines are those of the last scan, the oldest first. Their children are among them.
func (s *Scanner) Engines() []*Process {
	return slices.DeleteFunc(s.oldestFirst(), (*Process).isManager)
}

// Managers are those of the last scan.
func (s *Scanner) Managers() []*Process {
	return slices.DeleteFunc(s.oldestFirst(), func(p *Process) bool { return !p.isManager() })
}

// IsManaging reports whether a manager runs, or has been started again. It is false for nil.
func (s *Scanner) IsManaging(manager *Process) bool {
	return manager != nil && slices.ContainsFunc(s.Managers(), func(other *Process) bool { return other.name == manager.name })
}

func (s *Scanner) oldestFirst() []*Process {
	return slices.SortedFunc(maps.Values(s.known), func(a, b *Process) int {
		return cmp.Or(cmp.Compare(a.startTime, b.startTime), cmp.Compare(a.PID, b.PID))
	})
}

// ModelPIDs has the engines that a router has started, by their model.
func (s *Scanner) ModelPIDs(router *Process) (pids map[string]int) {
	for _, p := range s.known {
		if p.Parent != nil && p.Parent.ID() == router.ID() && p.Launch.Model != "" {
			if pids == nil {
				pids = map[string]int{}
			}
			pids[p.Launch.Model] = max(pids[p.Launch.Model], p.PID)
		}
	}
	return pids
}
