package running

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

const zombie = "Z"

// Process is an engine or a manager. It holds no text of its command line or its environment.
type Process struct {
	PID    int
	Launch launch.Launch
	// Container is the id of the one that it runs in, unless that is the exporter's own.
	Container string
	// EnvironmentDenied says that the launch was read without its environment, so that its port may be wrong.
	EnvironmentDenied bool
	// Parent is the outermost engine above it. It stays when that ends, so that an orphaned worker does not pass for an engine.
	Parent *Process
	// Manager is the one that has started it, if any has.
	Manager   *Process
	FirstSeen time.Time

	// startTime tells it from a later process with its id, and name from another program that it may become.
	startTime uint64
	name      string
	// mappings are those that its command line was read with.
	mappings *mapping.Set
}

// examine returns nil for a process that is neither an engine nor a manager, or has just ended. The error may be proc.ErrStuck.
func examine(system *proc.FS, pid int, args []string, mappings *mapping.Set) (*Process, error) {
	reader := mappings.Launches()
	isManager := reader.IsManager(args)
	if !isManager && !reader.Recognises(args) {
		return nil, nil
	}
	stat, err := system.Stat(pid)
	if err != nil || stat.State == zombie {
		return nil, err
	}
	p := &Process{PID: pid, startTime: stat.Starttime, name: stat.Comm, mappings: mappings}
	if isManager {
		return p, nil
	}
	environment, err := system.Environ(pid)
	container, containerErr := system.ContainerOf(pid)
	if errors.Is(errors.Join(err, containerErr), proc.ErrStuck) {
		return nil, proc.ErrStuck
	}
	readFile := func(path string) (launch.File, error) {
		content, changed, err := system.ReadFileOf(pid, path, yamlfile.MaxSize+1)
		// The start is known only to the second, and a script may write the file just before its exec.
		const slack = time.Minute
		started, unknown := stat.StartTime()
		return launch.File{Content: content, IsEdited: unknown == nil && changed.After(time.Unix(int64(started), 0).Add(slack))}, err
	}
	p.Launch, _ = reader.OfProcess(launch.Command{Args: args, Environment: environment, ReadFile: readFile})
	p.EnvironmentDenied = errors.Is(err, fs.ErrPermission)
	if !system.IsInContainer(proc.Self, container) {
		p.Container = container
	}
	return p, nil
}

// LaunchWith takes the environment that stands in for the process's own, if that is denied.
func (p *Process) LaunchWith(system *proc.FS, environment []string) launch.Launch {
	if !p.EnvironmentDenied {
		return p.Launch
	}
	args, _ := system.CmdLine(p.PID) // Without it, there is no engine below.
	if again, isEngine := p.mappings.Launches().OfProcess(launch.Command{Args: args, Environment: environment}); isEngine {
		return again
	}
	return p.Launch
}

// ID differs for each process that the host has had since it started.
func (p *Process) ID() string { return fmt.Sprintf("%d/%d", p.PID, p.startTime) }

// IsRunning is false for a nil Process. One whose files block is taken to run.
func (p *Process) IsRunning(system *proc.FS) bool {
	if p == nil || system == nil {
		return false
	}
	stat, err := system.Stat(p.PID)
	return errors.Is(err, proc.ErrStuck) || err == nil && stat.Starttime == p.startTime && stat.State != zombie
}

// isUnchanged reports whether it still runs the same program.
func (p *Process) isUnchanged(system *proc.FS) bool {
	stat, err := system.Stat(p.PID)
	return err == nil && stat.Starttime == p.startTime && stat.Comm == p.name && stat.State != zombie
}

func (p *Process) isManager() bool { return p.Launch.Runtime == nil }

// includesItsChildren is false for a guess that serves nothing: a wrapper such as tmux has the engine's flags too.
func (p *Process) includesItsChildren(system *proc.FS) bool {
	if !p.Launch.IsGuess {
		return true
	}
	for _, endpoint := range p.Launch.Endpoints {
		if socket, _ := p.OwnSocket(system, endpoint); socket != nil {
			return true
		}
	}
	return false
}

// OwnSocket returns the socket of an endpoint if the process itself holds it, or else nil. An error may match fs.ErrPermission.
func (p *Process) OwnSocket(system *proc.FS, endpoint launch.Endpoint) (*proc.Socket, error) {
	if endpoint.Socket != "" {
		return system.UnixSocketOf(p.PID, endpoint.Socket)
	}
	return system.SocketOf(p.PID, endpoint.Ports...)
}
