// Package processes finds engines among this host's processes.
//
// It asks a port only if an engine's launch or its runtime's default names it, and that engine holds the socket which listens there.
package processes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const scanInterval = 3 * time.Second

const rightsAdvice = "run the exporter as the engine's user, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or name the engine with --target"

type source struct {
	settings *config.Processes
	env      discovery.Env
	scanner  *running.Scanner
	// servers are those of the engines at the last refresh.
	servers map[*running.Process][]*server
	// targets are the servers that listen or once did, by name.
	targets map[string]*target
}

// New returns the module that watches the processes.
func New(settings *config.Processes, env discovery.Env) (*discovery.Module, error) {
	s := &source{settings: settings, env: env, scanner: running.NewScanner(), targets: map[string]*target{}}
	return discovery.NewModule(discovery.Source{
		Name: "processes", Schedule: module.Schedule{Interval: scanInterval}, Refresh: s.refresh, FindsLocals: true,
	}, env), nil
}

// round is one refresh.
type round struct {
	*source
	system *proc.FS
	host   func() discovery.Host
	now    time.Time
	result discovery.Result
	// listening are by their target's name, and starting do not listen now. Both have the oldest first.
	listening map[string][]*server
	starting  []*server
}

func (s *source) refresh(context.Context) (*discovery.Result, error) {
	system, err := proc.Open(s.settings.ProcPath)
	if err != nil && runtime.GOOS != "linux" {
		return &discovery.Result{Summary: "Processes are found only on Linux. Name the engines with --target."}, nil
	}
	if err != nil {
		return nil, discovery.Permanent(fmt.Errorf("proc_path: %w", err))
	}
	r := &round{
		source: s, system: system, host: sync.OnceValue(discovery.ThisHost), now: s.env.Now(),
		result: discovery.Result{AsOf: time.Now()}, listening: map[string][]*server{},
	}
	seen, err := s.scanner.Scan(system, s.env.Mappings(), r.now)
	if err != nil {
		return nil, err
	}
	servers := map[*running.Process][]*server{}
	for _, engine := range s.scanner.Engines() {
		// What an engine has started is part of it: a worker, Ollama's runner, or a model of llama-server's router.
		if engine.Parent != nil {
			continue
		}
		if servers[engine] = s.servers[engine]; servers[engine] == nil {
			servers[engine] = serversOf(engine)
		}
		if err := r.place(engine, servers[engine]); err != nil {
			return nil, err
		}
	}
	s.servers = servers
	r.updateTargets()
	r.summarize(seen, r.countEngines())
	return &r.result, nil
}

// place files each of an engine's servers as listening, as starting, or with the reason why it cannot be asked.
func (r *round) place(engine *running.Process, servers []*server) error {
	switch {
	case engine.Launch.IsFollower:
		r.addFollower(engine)
	case engine.Launch.Skip != "":
		r.cannotAsk(&server{Process: engine}, engine.Launch.Skip)
	}
	for _, s := range servers {
		if s.endpoint.Ports == nil && s.endpoint.Socket == "" && !engine.EnvironmentDenied {
			r.cannotAsk(s, s.endpoint.Doubt+"; give it a port, or name the engine with --target")
			continue
		}
		switch err := s.findSocket(r.system); {
		case errors.Is(err, fs.ErrPermission):
			r.cannotReach(s, "its sockets cannot be read, as it runs as another user or with more rights", rightsAdvice)
		case errors.Is(err, proc.ErrOtherNetwork):
			r.cannotReach(s, err.Error(), "run an exporter in that namespace")
		case err != nil:
			return err
		case s.socket == nil:
			r.starting = append(r.starting, s)
		default:
			r.listening[s.name()] = append(r.listening[s.name()], s)
		}
	}
	return nil
}

// addFollower gives the GPUs of an engine's ranks on this host to its model, whose metrics are on another.
func (r *round) addFollower(engine *running.Process) {
	r.result.Ineligible = append(r.result.Ineligible, module.Note{Name: describe(engine), Reason: discovery.FollowerReason})
	holder, isKnown := discovery.Local{Container: engine.Container}.AsHolder(engine.Launch.Model)
	if !isKnown {
		return
	}
	holder.Name = namePrefixOf(engine) + ":follower:" + engine.Launch.Model
	if engine.Container != "" {
		holder.Name += fmt.Sprintf("@%.12s", engine.Container)
	}
	at := slices.IndexFunc(r.result.Holders, func(other discovery.Local) bool { return other.Name == holder.Name })
	if at < 0 {
		at, r.result.Holders = len(r.result.Holders), append(r.result.Holders, holder)
	}
	r.result.Holders[at].GPUs.PIDs = append(r.result.Holders[at].GPUs.PIDs, engine.PID)
}

func (r *round) cannotReach(s *server, cause, advice string) {
	if s.Container == "" {
		r.cannotAsk(s, cause+"; "+advice)
		return
	}
	if s.Launch.IsGuess {
		return
	}
	// The container's target can use the flags, which an entrypoint script may have hidden from it.
	local := s.local(r.system)
	local.Name, local.ListensSince = describe(s.Process), s.firstPlaced
	local.Problem = fmt.Sprintf("%s; turn on the docker or kubernetes source for its container %.12s", cause, s.Container)
	r.result.Local = append(r.result.Local, local)
}

// cannotAsk lists the addresses under which another source may have the engine, which is then no problem.
// It says nothing of a guess, which may be no engine at all.
func (r *round) cannotAsk(s *server, problem string) {
	if s.Launch.IsGuess {
		return
	}
	local := discovery.Local{Problem: problem, Container: s.Container, Port: s.endpoint.Port()}
	local.Name, local.Guard = describe(s.Process), discovery.Refusal(problem)
	var addresses []netip.AddrPort
	for _, port := range s.endpoint.Ports {
		addresses = append(addresses, netip.AddrPortFrom(s.endpoint.Host, port))
	}
	for _, listener := range r.system.ListenersOf(s.PID) {
		addresses = append(addresses, listener.Address)
	}
	for _, bound := range addresses {
		address, aliases := r.host().Reach(bound)
		local.Aliases = slices.Concat(local.Aliases, []string{address}, aliases)
	}
	if s.endpoint.Socket != "" {
		local.Aliases = append(local.Aliases, s.endpoint.Socket)
	}
	r.result.Local = append(r.result.Local, local)
}

func describe(engine *running.Process) string {
	return fmt.Sprintf("%s, process %d", engine.Launch.Runtime.Name, engine.PID)
}

// countEngines leaves out the guesses that do not listen.
func (r *round) countEngines() (count int) {
	for engine, servers := range r.servers {
		for _, s := range servers {
			if !engine.Launch.IsGuess || s.socket != nil {
				count++
			}
		}
		if servers == nil && !engine.Launch.IsGuess {
			count++
		}
	}
	return count
}

func (r *round) summarize(seen running.Census, engines int) {
	r.result.Summary = fmt.Sprintf("Looked at %d processes in %s. Engines: %d, of which %d can be scraped.",
		seen.Processes, r.settings.ProcPath, engines, len(r.listening))
	if engines == 0 {
		r.result.Summary = fmt.Sprintf("Looked at %d processes in %s, and none has the command line of a known engine.",
			seen.Processes, r.settings.ProcPath)
	}
	if os.Getpid() == 1 && seen.Processes == 1 {
		r.result.Summary = "The exporter is alone in its container. To let it see the host's processes, run the container with --pid=host, or pid: host in Compose."
	}
	for _, pid := range seen.Stuck {
		r.result.Warnings = append(r.result.Warnings, module.Note{Name: fmt.Sprint("process ", pid),
			Reason: "reading its files in " + r.settings.ProcPath + " hangs, so it may be stuck in a GPU driver; see the kernel's log. " +
				"The exporter looks at the process again when the hang ends"})
	}
	if seen.Hidden {
		r.result.Warnings = append(r.result.Warnings, module.Note{Name: r.settings.ProcPath,
			Reason: "other users' processes are hidden, for example by hidepid or systemd's ProtectProc; to find their engines, " + rightsAdvice})
	}
}
