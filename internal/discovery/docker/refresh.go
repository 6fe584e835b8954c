package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	daemon "github.com/inference-exporter/inference_exporter/internal/platform/docker"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
)

const parallelInspections = 8

const uncheckedPort = "it is on the host's network, and the exporter cannot see who holds port %d, so another server there would be " +
	"taken for it and it gets no credentials; to check that, run the exporter on that host, as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

// round is one refresh.
type round struct {
	*source
	now   time.Time
	place place
	// system is nil if the containers' processes are not on this machine.
	system *proc.FS
	result discovery.Result
}

// sighting is an engine's container as one refresh saw it.
type sighting struct {
	engine
	reach
	// firstSeen is of this run of the container.
	firstSeen            time.Time
	isRunning, isOneShot bool
}

// target is a container that has been a target, and its successors under that name.
type target struct {
	discovery.Local
	// isOneShot says that the daemon removes it when it exits, so that its removal may be a crash.
	isOneShot bool
	aliveAt   time.Time
	// dropAt is set once it has ended.
	dropAt    time.Time
	isRemoved bool
}

func (s *source) refresh(ctx context.Context) (*discovery.Result, error) {
	if mappings := s.env.Mappings(); mappings != s.mappings {
		s.mappings, s.others = mappings, nil
	}
	r := &round{source: s, now: time.Now()}
	r.result = discovery.Result{AsOf: r.now, Excluded: map[string]string{}}
	containers, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	if r.place = locate(s.thisHost(), s.settings.Host, containers); !r.place.isRemote {
		r.system, _ = proc.Open(s.procPath) // Without it, the daemon's word is taken.
	}
	// One container that the daemon cannot describe must not hide the others, so there is a result in any case.
	err = r.inspectAll(ctx, r.withoutOptOuts(containers))
	r.addRunning()
	r.addEnded(ctx)
	r.result.Summary = fmt.Sprintf("Looked at %d containers of %s. Engines: %d.", len(containers), s.settings.Host, len(s.sightings))
	return &r.result, err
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
		if areOthers[i] = r.others[id]; areOthers[i] {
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
	e := examine(c, r.mappings)
	if e == nil {
		return nil, nil
	}
	seen := &sighting{firstSeen: r.now, isRunning: isRunning(c.State), isOneShot: c.HostConfig.AutoRemove}
	if before := r.sightings[id]; before != nil && before.local.Incarnation == e.local.Incarnation && before.local.Port == e.local.Port {
		seen.firstSeen, seen.reach = before.firstSeen, before.reach
	}
	if e.ineligible == "" && e.invalid == "" {
		if seen.reach, err = r.findReach(ctx, c, e, seen.reach); err != nil {
			return nil, err
		}
	}
	if !seen.isRunning {
		seen.guard = discovery.Refusal(howItEnded(c.State))
	} else if !r.place.isRemote {
		e.local.GPUs = gpusOf(c)
	}
	seen.engine = *e
	return seen, nil
}

func (r *round) addRunning() {
	// Of two that claim one port of the host, the one whose command is an engine's is taken to have it.
	sightings := slices.SortedFunc(maps.Values(r.sightings), func(a, b *sighting) int {
		return cmp.Or(trueLast(a.byImage, b.byImage), a.firstSeen.Compare(b.firstSeen), strings.Compare(a.local.Name, b.local.Name))
	})
	nameAt := map[string]string{}
	for _, seen := range sightings {
		name := seen.local.Name
		note := func(notes *[]module.Note, reason string) {
			*notes = append(*notes, module.Note{Name: name, Reason: reason})
		}
		if seen.awaited && r.now.Sub(seen.firstSeen) < discovery.LongestLoad {
			r.again.Reset(soon)
		}
		local, err := r.localOf(seen)
		switch {
		case seen.ineligible != "":
			note(&r.result.Ineligible, seen.ineligible)
		case seen.invalid != "":
			note(&r.result.Invalid, seen.invalid)
		case seen.byImage && !seen.listens && r.targets[name] == nil && (seen.address != "" || !seen.isRunning):
			note(&r.result.Ineligible, fmt.Sprintf("its image is %s's, but nothing in it listens on port %d yet; the label %sport names another",
				seen.local.Runtime, seen.local.Port, ourPrefix))
		case err != nil:
			note(&r.result.Invalid, err.Error())
		case local.Listens() && nameAt[local.URL.Host] != "":
			note(&r.result.Ineligible, "it has the same address as "+nameAt[local.URL.Host])
		default:
			if seen.warning != "" {
				note(&r.result.Warnings, seen.warning)
			}
			if seen.portUnchecked {
				note(&r.result.Warnings, fmt.Sprintf(uncheckedPort, local.Port))
			}
			if local.Listens() {
				nameAt[local.URL.Host] = name
			}
			r.targets[name] = &target{Local: local, isOneShot: seen.isOneShot, aliveAt: r.now}
			r.result.Local = append(r.result.Local, local)
		}
	}
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

func (r *round) localOf(seen *sighting) (local discovery.Local, err error) {
	local = seen.local
	local.Aliases, local.Guard, local.HTTPClient = seen.aliases, seen.guard, r.settings.EngineHTTPClient
	address := seen.address
	// A container that is being restarted has no address. Its guard sees to it that the one given here is never dialled.
	if before := r.targets[local.Name]; !seen.isRunning && before != nil {
		address, local.Aliases = before.URL.Host, before.Aliases
	} else if !seen.isRunning && address == "" {
		address = discovery.JoinPort(local.Name, local.Port)
	}
	if address == "" {
		return local, fmt.Errorf("its port %d cannot be reached from here; publish it, or put the exporter on one of its networks", local.Port)
	}
	if local.URL, err = discovery.URL(seen.scheme, address, seen.path); err != nil {
		return local, fmt.Errorf("its labels give no URL: %w", err)
	}
	return local, nil
}

// addEnded keeps a container that has exited as a target, down.
func (r *round) addEnded(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		t := r.targets[name]
		if t.aliveAt.Equal(r.now) {
			continue
		}
		if !t.isRemoved {
			r.followEnd(ctx, t)
		}
		if !r.now.Before(t.dropAt) {
			delete(r.targets, name)
			continue
		}
		if time.Until(t.dropAt) <= soon {
			r.again.Reset(soon)
		}
		r.result.Local = append(r.result.Local, t.Local)
	}
}

func (r *round) followEnd(ctx context.Context, t *target) {
	if !t.Ended {
		t.Local, t.dropAt = discovery.Ended(t.Local, "the container has exited"), r.now.Add(discovery.Linger)
	}
	c, err := r.inspect(ctx, t.Container)
	switch {
	case errdefs.IsNotFound(err):
		// Somebody removed it on purpose. The moment's grace is for one that is replaced at once, whose series then go on.
		if t.isRemoved = true; !t.isOneShot {
			t.dropAt = r.now.Add(soon)
		}
	case err != nil:
	case !isRunning(c.State):
		t.Guard = discovery.Refusal(howItEnded(c.State))
	case r.sightings[t.Container] != nil || r.others[t.Container]:
		t.dropAt = r.now // It runs, but has another name now, or is no longer a target.
	}
}
