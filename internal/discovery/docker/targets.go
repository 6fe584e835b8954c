package docker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const uncheckedPort = "it is on the host's network, and the exporter cannot see which process listens on port %d; " +
	"another server on that port could be mistaken for it, so it is sent no credentials; " +
	"to fix this, run the exporter on that host, as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

// target is a container's server that has been a target, and its successors under that name.
type target struct {
	discovery.Local
	server *server
	// manager is the one that has started the server or its container, if any has.
	manager *running.Process
	// isOneShot says that the daemon removes it when it exits, so that its removal may be a crash.
	isOneShot bool
	// isAlive says that it was seen in this refresh.
	isAlive bool
	// dropAt is set once it has ended.
	dropAt    time.Time
	isRemoved bool
}

func addNote(notes *[]module.Note, name, reason string) {
	if reason != "" {
		*notes = append(*notes, module.Note{Name: name, Reason: reason})
	}
}

func (r *round) addRunning() {
	for _, t := range r.targets {
		t.isAlive = false
	}
	// Of two that claim one port of the host, the one whose command is an engine's is taken to have it.
	doubts := func(seen *sighting) int {
		return len(slices.DeleteFunc(slices.Clone(seen.servers), func(s *server) bool { return !s.mustListenFirst }))
	}
	sightings := slices.SortedFunc(maps.Values(r.sightings), func(a, b *sighting) int {
		return cmp.Or(cmp.Compare(doubts(a), doubts(b)), a.firstSeen.Compare(b.firstSeen), strings.Compare(a.local.Name, b.local.Name))
	})
	nameAt := map[string]string{}
	for _, seen := range sightings {
		addNote(&r.result.Invalid, seen.local.Name, seen.invalid)
		addNote(&r.result.Warnings, seen.local.Name, seen.warning)
		if seen.follower != nil {
			r.addFollower(seen)
		}
		for i, name := range r.namesOf(seen) {
			r.addServer(seen, seen.servers[i], name, nameAt)
		}
		// What the processes source could not ask of it is this source's to report.
		if !slices.ContainsFunc(seen.servers, func(s *server) bool { return s.IsGuess }) {
			r.result.Covered = append(r.result.Covered, seen.local.Container)
		}
	}
}

func (r *round) addFollower(seen *sighting) {
	addNote(&r.result.Ineligible, seen.local.Name, discovery.FollowerReason)
	if holder, isKnown := seen.local.AsHolder(seen.follower.Model); isKnown {
		r.result.Holders = append(r.result.Holders, holder)
	}
}

// namesOf gives the container's name to one server, and NAME:PORT to the others. Each keeps its name while the others come and go.
func (r *round) namesOf(seen *sighting) (names []string) {
	for _, s := range seen.servers {
		names = append(names, seen.local.Name+":"+cmp.Or(s.Socket, strconv.Itoa(int(cmp.Or(s.port, s.Port())))))
	}
	first := -1
	if before := r.targets[seen.local.Name]; before != nil {
		first = slices.IndexFunc(seen.servers, before.server.hasAddressOf)
	}
	if first < 0 {
		first = slices.IndexFunc(names, func(name string) bool { return r.targets[name] == nil })
	}
	if first >= 0 {
		names[first] = seen.local.Name
	}
	return names
}

// addServer takes the names of the targets so far, by their address.
func (r *round) addServer(seen *sighting, s *server, name string, nameAt map[string]string) {
	since := seen.firstSeen
	if s.process != nil {
		since = s.process.FirstSeen
	}
	isOverdue := r.now.Sub(since) >= discovery.LongestLoad
	if s.awaited && !isOverdue {
		r.again.Reset(soon)
	}
	isAwaited := s.mustListenFirst && !s.listens && r.targets[name] == nil && (s.awaited || !seen.isRunning)
	local, err := r.localOf(seen, s, name)
	switch place := cmp.Or(s.Socket, "port "+discovery.JoinPorts(s.Ports, " or ")); {
	case s.ineligible != "":
		addNote(&r.result.Ineligible, name, s.ineligible)
	case isAwaited && isOverdue && !s.IsGuess:
		addNote(&r.result.Invalid, name, fmt.Sprintf("its engine has run for 15 minutes, and does not listen on %s; see its log", place))
	case isAwaited && !s.IsGuess && seen.isRunning:
		addNote(&r.result.Loading, name, fmt.Sprintf("nothing in it listens on %s yet; it may be loading its model", place))
	case isAwaited:
		addNote(&r.result.Ineligible, name, fmt.Sprintf("nothing in it listens on %s yet; if the port is wrong, set the label %sport", place, ourPrefix))
	case s.invalid != "":
		addNote(r.listFor(s), name, s.invalid)
	case err != nil:
		addNote(r.listFor(s), name, err.Error())
	case local.Listens() && nameAt[local.URL.Host] != "":
		addNote(&r.result.Ineligible, name, "it has the same address as "+nameAt[local.URL.Host])
	default:
		if s.portUnchecked {
			addNote(&r.result.Warnings, name, fmt.Sprintf(uncheckedPort, local.Port))
		}
		if local.Listens() {
			nameAt[local.URL.Host] = name
		}
		t := &target{Local: local, server: s, manager: seen.manager, isOneShot: seen.isOneShot, isAlive: true}
		if s.process != nil {
			t.manager = cmp.Or(s.process.Manager, t.manager)
		}
		t.OnDemand = t.manager.IsRunning(r.system)
		r.targets[name] = t
		r.result.Local = append(r.result.Local, t.Local)
	}
}

// listFor is the list for a server that cannot be asked. A guess raises no warning, since it may be a shell in an engine's image.
func (r *round) listFor(s *server) *[]module.Note {
	if s.IsGuess && s.mustListenFirst {
		return &r.result.Ineligible
	}
	return &r.result.Invalid
}

func (r *round) localOf(seen *sighting, s *server, name string) (local discovery.Local, err error) {
	local = seen.local
	launched := discovery.TargetOf(s.Launch)
	local.Name, local.Runtime, local.Flags, local.Role = name, cmp.Or(local.Runtime, launched.Runtime), launched.Flags, launched.Role
	local.Port, local.Aliases, local.Guard = s.port, s.aliases, s.guard
	if s.process != nil {
		local.GPUs.PIDs, local.ModelPIDs = []int{s.process.PID}, r.scanner.ModelPIDs(s.process)
	}
	if s.socket != nil && len(seen.servers) > 1 {
		local.GPUs.PIDs = []int{s.socket.PID}
	}
	address := s.address
	// A container that is being restarted has no address. Its guard sees to it that the one given here is never dialled.
	if before := r.targets[name]; before != nil && (!seen.isRunning || s.Socket != "" && address == "") {
		address, local.Aliases = before.URL.Host, before.Aliases
	} else if !seen.isRunning && address == "" {
		address = discovery.JoinPort(seen.local.Name, s.Port())
	}
	if address == "" {
		return local, fmt.Errorf("its port %s cannot be reached from here; publish it, or put the exporter on one of its networks", discovery.JoinPorts(s.Ports, " or "))
	}
	if local.URL, err = discovery.URLOf(s.Endpoint, address, seen.overrides); err != nil {
		return local, fmt.Errorf("no URL can be built from its command and its labels: %w", err)
	}
	if local.HTTPClient = r.settings.EngineHTTPClient; !s.portUnchecked && !r.place.isRemote {
		local.HTTPClient = discovery.ClientForHolder(local.HTTPClient, local.URL)
	}
	return local, nil
}

// addEnded keeps a server that has crashed as a target, down.
func (r *round) addEnded(ctx context.Context) {
	for _, name := range slices.Sorted(maps.Keys(r.targets)) {
		t := r.targets[name]
		if t.isAlive {
			continue
		}
		if !t.isRemoved {
			r.followEnd(ctx, t)
		}
		if !r.now.Before(t.dropAt) || r.scanner.IsManaging(t.manager) {
			delete(r.targets, name)
			continue
		}
		if t.dropAt.Sub(r.now) <= soon {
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
	isGone := errdefs.IsNotFound(err)
	switch process := t.server.process; {
	case isGone && !t.isOneShot, r.stops.has(t.Container):
		// Somebody meant it. The moment's grace is for one that is replaced or restarted at once, whose series then go on.
		t.isRemoved, t.dropAt = true, r.now.Add(soon)
	case err != nil:
	case !isRunning(c.State):
		t.Guard = discovery.Refusal(howItEnded(c.State))
	case process != nil && !process.IsRunning(r.system):
		t.Guard = discovery.Refusal("the engine's process in the container has ended")
	case r.sightings[t.Container] != nil || r.others[t.Container]:
		t.dropAt = r.now // It runs, but has another name now, or is no longer a target.
	}
}
