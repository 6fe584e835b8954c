package processes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

// mostEnded bounds the targets that have ended, on a host whose jobs come and go on ever new ports.
const mostEnded = 100

type target struct {
	discovery.Local
	// server is the one that last listened at its address, or was about to, and aliveAt is when.
	server  *server
	aliveAt time.Time
	// isAlive is set if that was in this refresh.
	isAlive bool
}

func (r *round) updateTargets() {
	for _, t := range r.targets {
		t.isAlive = false
	}
	newcomers := r.addListening()
	for _, s := range slices.Backward(r.starting) {
		if !r.resume(s) {
			r.reportStarting(s)
		}
	}
	for _, t := range newcomers {
		r.dropReplacedBy(t)
	}
	latestFirst := slices.SortedFunc(maps.Values(r.targets), func(a, b *target) int {
		return cmp.Or(b.aliveAt.Compare(a.aliveAt), cmp.Compare(a.Name, b.Name))
	})
	ended := 0
	for _, t := range latestFirst {
		switch {
		case t.isAlive:
			r.result.Local = append(r.result.Local, t.Local)
		case r.scanner.IsManaging(t.server.Manager), r.now.Sub(t.aliveAt) >= discovery.Linger, ended == mostEnded:
			delete(r.targets, t.Name)
		default:
			ended++
			r.result.Local = append(r.result.Local, discovery.Ended(t.Local, "the engine's process has ended"))
		}
	}
}

// addListening returns the targets whose names are new.
func (r *round) addListening() (newcomers []*target) {
	for _, name := range slices.Sorted(maps.Keys(r.listening)) {
		oldest := r.listening[name][0]
		local, address := oldest.local(r.system), oldest.socket.Path
		if address == "" {
			address, local.Aliases = r.host().Reach(oldest.socket.Address)
		}
		u, err := discovery.URLOf(oldest.endpoint, address, discovery.Overrides{})
		if err != nil {
			r.cannotAsk(oldest, err.Error())
			continue
		}
		local.Name, local.URL, local.ModelPIDs = name, u, r.scanner.ModelPIDs(oldest.Process)
		local.Guard, local.HTTPClient = r.guardOf(oldest.socket), discovery.ClientForHolder(r.settings.EngineHTTPClient, u)
		for _, other := range r.listening[name][1:] {
			if other.socket.Listener != oldest.socket.Listener {
				reason := fmt.Sprintf("processes %d and %d both listen on %s, so the metrics may come from either process", oldest.PID, other.PID, oldest.place())
				r.result.Warnings = append(r.result.Warnings, module.Note{Name: name, Reason: reason})
			}
			local.GPUs.PIDs = append(local.GPUs.PIDs, other.PID)
		}
		t := &target{local, oldest, r.now, true}
		if r.targets[name] == nil {
			newcomers = append(newcomers, t)
		}
		r.targets[name] = t
	}
	return newcomers
}

// guardOf keeps the credentials from other users, since any process can pass for an engine.
func (r *round) guardOf(socket *proc.Socket) collector.Guard {
	if socket.Users == nil {
		return discovery.Anonymous{Guard: socket, Advice: "The credentials were not sent, since the process's user could not be read."}
	}
	for _, id := range socket.Users {
		if id != 0 && int(id) != os.Geteuid() && !slices.Contains(r.settings.TrustedUsers, config.User(id)) {
			return discovery.Anonymous{Guard: socket, Advice: fmt.Sprintf("The credentials were not sent, since any user can start "+
				"a process that looks like an engine. If you trust the user with id %[1]d, add %[1]d to processes.trusted_users.", id)}
		}
	}
	return socket
}

// resume gives a starting engine the target that has lost its process on that port. So an engine that takes long to load,
// or that crashes again before it listens, keeps its series, and each attempt counts as a restart.
func (r *round) resume(s *server) bool {
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		t := r.targets[name]
		was := t.server
		isAtItsAddress := slices.Contains(s.endpoint.Ports, t.Port) || s.endpoint.Socket != "" && s.endpoint.Socket == was.endpoint.Socket
		if t.isAlive || !isAtItsAddress || was.Launch.Runtime.Name != s.Launch.Runtime.Name || s.Launch.IsGuess && !was.Launch.IsGuess {
			continue
		}
		local := s.local(r.system)
		local.Name, local.URL, local.Port, local.Aliases, local.HTTPClient = t.Name, t.URL, t.Port, t.Aliases, t.HTTPClient
		local.Guard = discovery.Refusal("the engine's process does not listen on " + s.place() + "; it may be loading its model")
		local.ListensSince = t.ListensSince
		*t = target{local, s, r.now, true}
		return true
	}
	return false
}

func (r *round) reportStarting(s *server) {
	switch silent := "it does not listen on " + s.place(); {
	case s.endpoint.Doubt != "":
		r.cannotAsk(s, silent+"; "+s.endpoint.Doubt)
	case r.now.Sub(s.FirstSeen) >= discovery.LongestLoad:
		r.cannotAsk(s, silent+" though it has run for 15 minutes; see its log, and if it serves elsewhere, name it with --target")
	case !s.Launch.IsGuess:
		notes := &r.result.Loading
		if s.Container != "" && r.env.Targets.IsOn("docker") {
			notes = &r.result.Ineligible // That source lists it, under its container's name.
		}
		*notes = append(*notes, module.Note{Name: describe(s.Process), Reason: silent + " yet; it may be loading its model"})
	}
}

// dropReplacedBy forgets one engine that had ended when this one was started at its address, or for its model.
func (r *round) dropReplacedBy(newcomer *target) {
	now := newcomer.server.Launch
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		t := r.targets[name]
		was := t.server.Launch
		hasSameModel := now.Model != "" && was.Model == now.Model && was.Role == now.Role
		if !t.isAlive && newcomer.server.FirstSeen.After(t.aliveAt) && (hasSameModel || t.URL.Host == newcomer.URL.Host) {
			delete(r.targets, name)
			return
		}
	}
}
