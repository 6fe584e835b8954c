package processes

import (
	"errors"
	"io/fs"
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

// scanner follows the host's processes. Reading every command line takes ten times as long as listing them, so it remembers
// which are no engines.
type scanner struct {
	mappings *mapping.Set
	scans    int
	others   map[int]other
	engines  map[int]*process

	// listeners are those of the last scan.
	listeners  map[proc.Listener]bool
	sweepIsDue bool
	sweeps     *rate.Limiter
}

func newScanner() scanner {
	return scanner{sweeps: rate.NewLimiter(rate.Every(sweepInterval), sweepsAtOnce)}
}

// other is a process that is no engine.
type other struct {
	isInterpreter bool
	// isSettled is false at first sight, when a process may be between its fork and its exec.
	isSettled bool
}

// process is one whose command line matches a runtime. It holds no text of that, or of the environment.
type process struct {
	pid int
	// startTime tells it from a later process with its id, and name from another program that it may become.
	startTime uint64
	name      string
	// parent is the outermost engine above it. It stays when that ends, so that an orphaned worker does not pass for an engine.
	parent *process

	// mappings are those that its command line was read with.
	mappings  *mapping.Set
	runtime   *launch.Runtime
	launch    launch.Launch
	flags     []launch.Flag
	container string
	// environmentDenied says that the port may be wrong.
	environmentDenied bool
	socket            *proc.Socket
	listensSince      time.Time
}

// census is what a scan saw besides the engines.
type census struct {
	processes int
	// hidden says that some processes could not be seen or read.
	hidden bool
	// stuck are the processes whose files gave no answer.
	stuck []int
}

func (s *scanner) scan(system *proc.FS, mappings *mapping.Set) (census, error) {
	// Sockets come first: a process that listens has had its exec, so the command line that is read later shows it.
	listeners, err := system.AllListeners()
	if err != nil {
		return census{}, err
	}
	listed, err := system.PIDs()
	if err != nil {
		return census{}, err
	}
	seen := census{processes: len(listed), hidden: !slices.Contains(listed, 1)}
	isDue, isSweep, sameRules := s.turns(), s.startsSweep(listeners), mappings == s.mappings
	next := *s
	next.mappings, next.scans, next.others, next.engines = mappings, s.scans+1, make(map[int]other, len(listed)), map[int]*process{}
	var newcomers []*process
	for _, pid := range listed {
		known, isOther := s.others[pid]
		if isOther && sameRules && known.isSettled && !isSweep && !isDue(pid, known) {
			next.others[pid] = known
			continue
		}
		before := s.engines[pid]
		if before != nil && before.mappings == mappings && before.isStill(system) {
			next.engines[pid] = before
			continue
		}
		var engine *process
		args, err := system.CmdLine(pid)
		seen.hidden = seen.hidden || errors.Is(err, fs.ErrPermission)
		if err == nil {
			engine, err = examine(system, pid, args, mappings)
		}
		switch {
		case errors.Is(err, proc.ErrStuck):
			// An engine that hangs is the one that people most need to see, so it stays as it was.
			if seen.stuck = append(seen.stuck, pid); before == nil {
				continue
			}
			engine = before
		case engine == nil:
			next.others[pid] = other{isInterpreter: launch.IsInterpreter(args), isSettled: isOther}
			continue
		case before != nil && before.startTime == engine.startTime:
			engine.parent = before.parent
		default:
			newcomers = append(newcomers, engine)
		}
		next.engines[pid] = engine
	}
	for _, engine := range newcomers {
		engine.parent = next.outermostEngineAbove(system, engine.pid)
	}
	*s = next
	return seen, nil
}

// startsSweep reports whether this scan is one. A sweep that would be one too many waits for a later scan.
func (s *scanner) startsSweep(listeners []proc.Listener) bool {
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
func (s *scanner) turns() func(pid int, known other) bool {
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

// examine returns nil for a process that is no engine, or has just ended. The error may be proc.ErrStuck.
func examine(system *proc.FS, pid int, args []string, mappings *mapping.Set) (*process, error) {
	runtime := mappings.Launches().OfProcess(args)
	if runtime == nil {
		return nil, nil
	}
	stat, err := system.Stat(pid)
	if err != nil || stat.State == zombie {
		return nil, err
	}
	environment, err := system.Environ(pid)
	container, containerErr := system.ContainerOf(pid)
	if errors.Is(errors.Join(err, containerErr), proc.ErrStuck) {
		return nil, proc.ErrStuck
	}
	engine := &process{
		pid: pid, startTime: stat.Starttime, name: stat.Comm,
		mappings: mappings, runtime: runtime, launch: runtime.Read(args, environment), flags: mappings.Launches().Flags(args),
		environmentDenied: errors.Is(err, fs.ErrPermission),
	}
	if !system.IsInContainer(proc.Self, container) {
		engine.container = container
	}
	return engine, nil
}

const zombie = "Z"

func (e *process) isStill(system *proc.FS) bool {
	stat, err := system.Stat(e.pid)
	return err == nil && stat.Starttime == e.startTime && stat.Comm == e.name && stat.State != zombie
}

func (e *process) is(other *process) bool {
	return other != nil && e.pid == other.pid && e.startTime == other.startTime
}

func (s *scanner) outermostEngineAbove(system *proc.FS, pid int) (outermost *process) {
	for _, ancestor := range system.Ancestors(pid) {
		if engine := s.engines[ancestor]; engine != nil {
			outermost = engine
		}
	}
	return outermost
}
