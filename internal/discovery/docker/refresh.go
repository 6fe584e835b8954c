package docker

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/module"
	daemon "github.com/inference-exporter/inference_exporter/internal/platform/docker"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const parallelInspections = 8

// round is one refresh.
type round struct {
	*source
	now   time.Time
	place place
	// system is nil if the containers' processes are not on this machine.
	system *proc.FS
	// processes are the engines in sight, by their container's id.
	processes map[string][]*running.Process
	result    discovery.Result
}

// sighting is an engine's container as one refresh saw it.
type sighting struct {
	engine
	// firstSeen is of this run of the container.
	firstSeen            time.Time
	isRunning, isOneShot bool
	// manager is the one that has started the container, if any has.
	manager *running.Process
}

func (s *source) refresh(ctx context.Context) (*discovery.Result, error) {
	if mappings := s.env.Mappings(); mappings != s.mappings {
		s.mappings, s.others = mappings, nil
	}
	r := &round{source: s, now: s.env.Now()}
	r.result = discovery.Result{AsOf: time.Now(), Excluded: map[string]string{}}
	containers, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	if r.place = locate(s.thisHost(), s.settings.Host, containers); !r.place.isRemote {
		r.system, _ = proc.Open(s.procPath) // Without it, the daemon's word is taken.
	}
	if r.system != nil && len(containers)+len(r.targets) > 0 {
		r.findProcesses()
	}
	// One container that the daemon cannot describe must not hide the others, so there is a result in any case.
	err = r.inspectAll(ctx, r.withoutOptOuts(containers))
	r.addRunning()
	r.addEnded(ctx)
	r.result.Summary = fmt.Sprintf("Looked at %d containers of %s. Engines: %d.", len(containers), s.settings.Host, len(s.sightings))
	return &r.result, err
}

func (r *round) findProcesses() {
	if _, err := r.scanner.Scan(r.system, r.mappings, r.now); err != nil {
		return // The containers' commands stand in.
	}
	r.processes = map[string][]*running.Process{}
	for _, p := range r.scanner.Engines() {
		if p.Parent == nil {
			r.processes[p.Container] = append(r.processes[p.Container], p)
		}
	}
}

// withoutOptOuts also tells the processes source which containers to leave alone.
func (r *round) withoutOptOuts(containers []container.Summary) (ids []string) {
	hasGPUStack := r.env.Targets.IsOn("gpustack")
	for _, c := range containers {
		if optsOut(c.Labels) {
			reason := fmt.Sprintf("the container's label %s is %.20q", discoverLabel, label(c.Labels, "discover"))
			r.result.Excluded[c.ID] = reason
			r.result.Ineligible = append(r.result.Ineligible, module.Note{Name: daemon.NameOf(c), Reason: reason})
			continue
		}
		if hasGPUStack && c.Labels[gpustackLabel] != "" {
			r.result.Excluded[c.ID] = "the container is GPUStack's, and the gpustack source decides whether it is scraped"
		}
		ids = append(ids, c.ID)
	}
	return ids
}

func (r *round) inspectAll(ctx context.Context, ids []string) error {
	found, areOthers := make([]*sighting, len(ids)), make([]bool, len(ids))
	inspections := module.NewLimitedGroup(parallelInspections)
	for i, id := range ids {
		if areOthers[i] = r.others[id] && r.processes[id] == nil; areOthers[i] {
			continue
		}
		inspections.Go(func() (err error) {
			found[i], err = r.look(ctx, id)
			areOthers[i] = found[i] == nil && err == nil
			if err == nil || errdefs.IsNotFound(err) {
				return nil
			}
			found[i] = r.sightings[id]
			return fmt.Errorf("container %.12s: %w", id, err)
		})
	}
	err := inspections.Wait()
	r.others, r.sightings = map[string]bool{}, map[string]*sighting{}
	for i, id := range ids {
		if r.others[id] = areOthers[i]; found[i] != nil {
			r.sightings[id] = found[i]
		}
	}
	return err
}

// look returns nil for a container that is no engine.
func (r *round) look(ctx context.Context, id string) (*sighting, error) {
	c, err := r.inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	e := r.examine(c)
	if e == nil {
		return nil, nil
	}
	seen := &sighting{engine: *e, firstSeen: r.now, isRunning: isRunning(c.State), isOneShot: c.HostConfig.AutoRemove}
	var earlier []*server
	if before := r.sightings[id]; before != nil && before.local.Incarnation == e.local.Incarnation {
		seen.firstSeen, seen.manager, earlier = before.firstSeen, before.manager, before.servers
	} else {
		seen.manager = r.managerOf(c)
	}
	for _, s := range seen.servers {
		if i := slices.IndexFunc(earlier, s.hasAddressOf); i >= 0 {
			s.reach = earlier[i].reach
		}
		if s.invalid == "" {
			if s.reach, err = r.findReach(ctx, c, s, s.reach); err != nil {
				return nil, err
			}
		}
		if !seen.isRunning {
			s.guard = discovery.Refusal(howItEnded(c.State))
		}
	}
	if seen.isRunning && !r.place.isRemote {
		seen.local.GPUs = gpusOf(c)
	}
	return seen, nil
}

func (s *server) hasAddressOf(other *server) bool {
	return s.Socket == other.Socket && slices.Equal(s.Ports, other.Ports)
}

// managerOf finds the manager that waits on a command such as docker run --name NAME IMAGE, or nil.
func (r *round) managerOf(c container.InspectResponse) *running.Process {
	if r.processes == nil {
		return nil
	}
	for _, manager := range r.scanner.Managers() {
		for _, pid := range r.system.Descendants(manager.PID) {
			if args, _ := r.system.CmdLine(pid); startsContainer(args, strings.TrimPrefix(c.Name, "/"), c.Config.Image) {
				return manager
			}
		}
	}
	return nil
}

func startsContainer(args []string, name, image string) bool {
	if len(args) == 0 || !slices.Contains([]string{"docker", "podman"}, path.Base(args[0])) {
		return false
	}
	words := strings.Fields(strings.ReplaceAll(strings.Join(args, " "), "--name=", "--name "))
	if i := slices.Index(words, "--name"); i >= 0 {
		return i+1 < len(words) && words[i+1] == name
	}
	return slices.Contains(words, "run") && slices.Contains(words, image) || slices.Contains(words, "start") && slices.Contains(words, name)
}
