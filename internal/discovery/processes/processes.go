// Package processes finds engines among this host's processes.
//
// It asks a port only if an engine's flags or its runtime's default name it, and that engine holds the socket which listens there.
package processes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const scanInterval = 3 * time.Second

const rightsAdvice = "run the exporter as the engine's user, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, or name the engine with --target"

type source struct {
	settings *config.Processes
	env      discovery.Env
	scanner  scanner
	// targets are the engines that listen or once did, by name.
	targets map[string]*target
}

type target struct {
	discovery.Local
	// aliveAt is when a process last listened on its port, or was about to.
	aliveAt time.Time
}

// New returns the module that watches the processes.
func New(settings *config.Processes, env discovery.Env) (*discovery.Module, error) {
	s := &source{settings: settings, env: env, scanner: newScanner(), targets: map[string]*target{}}
	return discovery.NewModule(discovery.Source{
		Name: "processes", Schedule: module.Schedule{Interval: scanInterval}, Refresh: s.refresh, FindsLocals: true,
	}, env), nil
}

// round is one refresh.
type round struct {
	*source
	system *proc.FS
	now    time.Time
	result discovery.Result
	// listening are by their target's name, and starting do not listen now. Both have the oldest first.
	listening map[string][]*process
	starting  []*process
}

func (s *source) refresh(context.Context) (*discovery.Result, error) {
	system, err := proc.Open(s.settings.ProcPath)
	if err != nil && runtime.GOOS != "linux" {
		return &discovery.Result{Summary: "Processes are found only on Linux. Name the engines with --target."}, nil
	}
	if err != nil {
		return nil, discovery.Permanent(fmt.Errorf("proc_path: %w", err))
	}
	started := time.Now()
	seen, err := s.scanner.scan(system, s.env.Mappings())
	if err != nil {
		return nil, err
	}
	r := &round{source: s, system: system, now: started, result: discovery.Result{AsOf: started}, listening: map[string][]*process{}}
	processes := slices.SortedFunc(maps.Values(s.scanner.engines), func(a, b *process) int {
		return cmp.Or(cmp.Compare(a.startTime, b.startTime), cmp.Compare(a.pid, b.pid))
	})
	engines := 0
	for _, p := range processes {
		// What an engine has started is part of it: a worker, Ollama's runner, or a model of llama-server's router.
		if p.parent != nil {
			continue
		}
		engines++
		if err := r.place(p, processes); err != nil {
			return nil, err
		}
	}
	r.updateTargets()
	r.summarize(seen, engines)
	return &r.result, nil
}

// place files an engine as listening, as starting, or with the reason why it cannot be asked.
func (r *round) place(engine *process, all []*process) error {
	if engine.launch.FollowerOf != "" {
		r.addFollower(engine)
	}
	if engine.launch.Skip != "" {
		r.skip(&r.result.Ineligible, engine, engine.launch.Skip)
		return nil
	}
	if engine.launch.Port == 0 {
		r.skip(&r.result.Invalid, engine, "its command line names no fixed port; name the engine with --target")
		return nil
	}
	err := r.findSocket(engine, all)
	switch {
	case errors.Is(err, fs.ErrPermission):
		r.skipUnreachable(&r.result.Invalid, engine, "its sockets cannot be read, as it runs as another user or with more rights", rightsAdvice)
	case errors.Is(err, proc.ErrOtherNetwork):
		r.skipUnreachable(&r.result.Ineligible, engine, err.Error(), "name it with --target")
	case err != nil:
		return err
	case engine.socket == nil:
		r.starting = append(r.starting, engine)
	default:
		name := nameOf(engine, engine.socket.Address.Addr())
		r.listening[name] = append(r.listening[name], engine)
	}
	return nil
}

// addFollower gives the GPUs of an engine's ranks on this host to its model, whose metrics are on another.
func (r *round) addFollower(engine *process) {
	name := namePrefixOf(engine) + ":follower:" + engine.launch.FollowerOf
	at := slices.IndexFunc(r.result.Holders, func(holder collector.Target) bool { return holder.Name == name })
	if at < 0 {
		labels := model.LabelSet{naming.ModelLabel: model.LabelValue(engine.launch.FollowerOf)}
		at, r.result.Holders = len(r.result.Holders), append(r.result.Holders, collector.Target{Name: name, Labels: labels})
	}
	r.result.Holders[at].GPUs.PIDs = append(r.result.Holders[at].GPUs.PIDs, engine.pid)
}

func (r *round) skipUnreachable(notes *[]module.Note, engine *process, cause, advice string) {
	if engine.container == "" {
		r.skip(notes, engine, cause+"; "+advice)
		return
	}
	const containerAdvice = "If that does not show it, label the container inference-exporter/discover=true"
	r.skip(&r.result.Ineligible, engine,
		fmt.Sprintf("%s; its container %.12s is left to the docker source. %s", cause, engine.container, containerAdvice))
	// The container's target can use the flags, which an entrypoint script may have hidden from it.
	r.result.Local = append(r.result.Local, localOf(engine))
}

// findSocket also looks at the engine's children, since TGI's launcher, for one, leaves its port to its router.
func (r *round) findSocket(engine *process, all []*process) (err error) {
	if engine.socket.IsHeld() && engine.socket.Users != nil {
		return nil
	}
	engine.socket = nil
	if engine.environmentDenied {
		return fs.ErrPermission
	}
	if err := r.system.CheckNetwork(engine.pid); err != nil {
		return err
	}
	for _, p := range all {
		if p != engine && !engine.is(p.parent) {
			continue
		}
		if engine.socket, err = r.system.SocketOf(p.pid, engine.launch.Port); err != nil {
			return err
		}
		if engine.socket != nil {
			engine.listensSince = time.Now()
			return nil
		}
	}
	return nil
}

func (r *round) skip(notes *[]module.Note, engine *process, reason string) {
	*notes = append(*notes, module.Note{Name: fmt.Sprintf("%s, process %d", engine.runtime.Name, engine.pid), Reason: reason})
}

func namePrefixOf(engine *process) string {
	return strings.ReplaceAll(strings.ToLower(engine.runtime.Name), " ", "-")
}

// nameOf is such as vllm:8000. It has the address too where that may be all that tells two engines apart.
func nameOf(engine *process, bound netip.Addr) string {
	runtime := namePrefixOf(engine)
	if bound.IsUnspecified() || bound.String() == "127.0.0.1" {
		return fmt.Sprintf("%s:%d", runtime, engine.launch.Port)
	}
	return runtime + "@" + netip.AddrPortFrom(bound, engine.launch.Port).String()
}

// localOf has all that does not depend on the engine's socket.
func localOf(engine *process) discovery.Local {
	local := discovery.Local{Container: engine.container, Port: engine.launch.Port, Target: collector.Target{
		Runtime: engine.runtime.Name, Incarnation: fmt.Sprintf("%d/%d", engine.pid, engine.startTime),
		Flags: engine.flags, GPUs: collector.GPUClaim{PIDs: []int{engine.pid}},
	}}
	if engine.container != "" {
		local.ListensSince = engine.listensSince
	}
	return local
}

func (r *round) updateTargets() {
	r.addListening()
	for _, engine := range slices.Backward(r.starting) {
		if !r.resume(engine) {
			const advice = "it may be loading its model. If a file gives it another port, name it with --target"
			r.skip(&r.result.Ineligible, engine, fmt.Sprintf("it does not listen on port %d yet; %s", engine.launch.Port, advice))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		switch t := r.targets[name]; {
		case t.aliveAt.Equal(r.now):
			r.result.Local = append(r.result.Local, t.Local)
		case r.now.Sub(t.aliveAt) < discovery.Linger:
			r.result.Local = append(r.result.Local, discovery.Ended(t.Local, "the engine's process has ended"))
		default:
			delete(r.targets, name)
		}
	}
}

func (r *round) addListening() {
	if len(r.listening) == 0 {
		return
	}
	host := discovery.ThisHost()
	for name, engines := range r.listening {
		oldest := engines[0]
		local := localOf(oldest)
		address, aliases := host.Reach(oldest.socket.Address)
		local.Name, local.URL, local.Aliases = name, discovery.PlainURL(address), aliases
		local.Guard, local.HTTPClient = r.guardOf(oldest.socket), r.settings.EngineHTTPClient
		for _, other := range engines[1:] {
			local.GPUs.PIDs = append(local.GPUs.PIDs, other.pid)
			if other.socket.Listener != oldest.socket.Listener {
				reason := fmt.Sprintf("processes %d and %d both listen on its port, so its numbers may be either's", oldest.pid, other.pid)
				r.result.Warnings = append(r.result.Warnings, module.Note{Name: name, Reason: reason})
			}
		}
		r.targets[name] = &target{local, r.now}
	}
}

// guardOf keeps the credentials from other users, since any process can pass for an engine.
func (r *round) guardOf(socket *proc.Socket) collector.Guard {
	if socket.Users == nil {
		return discovery.Anonymous{Guard: socket, Advice: "The credentials were not sent, since the process's user could not be read."}
	}
	for _, id := range socket.Users {
		if id != 0 && int(id) != os.Geteuid() && !slices.Contains(r.settings.TrustedUsers, config.User(id)) {
			return discovery.Anonymous{Guard: socket, Advice: fmt.Sprintf("The credentials were not sent, since any user can start "+
				"what passes for an engine. If you trust the user with id %[1]d, add %[1]d to processes.trusted_users.", id)}
		}
	}
	return socket
}

// resume gives a starting engine the target that has lost its process on that port. So an engine that takes long to load,
// or that crashes again before it listens, keeps its series, and each attempt counts as a restart.
func (r *round) resume(engine *process) bool {
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		t := r.targets[name]
		if t.aliveAt.Equal(r.now) || t.Port != engine.launch.Port || t.Runtime != engine.runtime.Name {
			continue
		}
		local := localOf(engine)
		local.Name, local.URL, local.Aliases, local.HTTPClient = t.Name, t.URL, t.Aliases, t.HTTPClient
		local.Guard = discovery.Refusal(fmt.Sprintf("the engine's process does not listen on port %d; it may be loading its model", t.Port))
		*t = target{local, r.now}
		return true
	}
	return false
}

func (r *round) summarize(seen census, engines int) {
	r.result.Summary = fmt.Sprintf("Looked at %d processes in %s. Engines: %d, of which %d can be asked.",
		seen.processes, r.settings.ProcPath, engines, len(r.listening))
	if engines == 0 {
		r.result.Summary = fmt.Sprintf("Looked at %d processes in %s, and none has the command line of a known engine.",
			seen.processes, r.settings.ProcPath)
	}
	if os.Getpid() == 1 && seen.processes == 1 {
		r.result.Summary = "The exporter is alone in its container. To see the host's processes it needs pid: host."
	}
	for _, pid := range seen.stuck {
		r.result.Warnings = append(r.result.Warnings, module.Note{Name: fmt.Sprint("process ", pid),
			Reason: "reading its files in " + r.settings.ProcPath + " blocks, as when a process is stuck in a GPU driver; see the kernel's log. " +
				"It is read again once that ends"})
	}
	if seen.hidden {
		r.result.Warnings = append(r.result.Warnings, module.Note{Name: r.settings.ProcPath,
			Reason: "other users' processes are hidden, as by hidepid or systemd's ProtectProc; to find their engines, " + rightsAdvice})
	}
}
