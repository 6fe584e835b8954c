package cleanup

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// Workloads do not name their worker. With another worker's token, or another worker's daemon or node,
// every live workload looks like an orphan. This file weighs the evidence of such a mistake.

// machine is the Docker host or the Kubernetes node that is cleaned.
type machine struct {
	// name is the daemon's host name, or the node's name. It is empty if the daemon does not tell, or no node is set.
	name   string
	isNode bool
	// host is the exporter's own name and addresses. It is nil unless the exporter is on this machine's network.
	host *discovery.Host
}

func (m machine) String() string {
	if m.isNode {
		return fmt.Sprintf("the node %q", m.name)
	}
	return fmt.Sprintf("the daemon's host %q", m.name)
}

// namesOf has a worker's own name too for a node, because GPUStack names its workers after their nodes.
func (m machine) namesOf(worker gpustack.Worker) []string {
	if m.isNode {
		return []string{hostNameOf(worker), worker.Name}
	}
	return []string{hostNameOf(worker)}
}

// hasNameOf is strict, since it speaks for a deletion.
func (m machine) hasNameOf(worker gpustack.Worker) bool {
	return slices.ContainsFunc(m.namesOf(worker), func(name string) bool { return name != "" && strings.EqualFold(m.name, name) })
}

// isNamedLike is lenient, since it speaks against one.
func (m machine) isNamedLike(worker gpustack.Worker) bool {
	return slices.ContainsFunc(m.namesOf(worker), func(name string) bool { return sameHostName(m.name, name) })
}

// isHostOf reports whether the exporter runs on this machine, and has a name or an address of the worker.
func (m machine) isHostOf(worker gpustack.Worker) bool {
	isThisHost := func(nameOrAddress string) bool {
		if ip, err := netip.ParseAddr(nameOrAddress); err == nil {
			return m.host.Has(ip.Unmap().WithZone(""))
		}
		return nameOrAddress != "" && strings.EqualFold(m.host.Name, nameOrAddress)
	}
	return m.host != nil && slices.ContainsFunc([]string{hostNameOf(worker), worker.IP, worker.AdvertiseAddress}, isThisHost)
}

// hostNameOf falls back on the worker's name, whose default is its host name.
func hostNameOf(worker gpustack.Worker) string { return cmp.Or(worker.Hostname, worker.Name) }

// sameHostName takes gpu-1 and GPU-1.example.com for one host.
func sameHostName(a, b string) bool {
	shortA, _, _ := strings.Cut(a, ".")
	shortB, _, _ := strings.Cut(b, ".")
	return a != "" && (strings.EqualFold(a, b) || strings.EqualFold(shortA, b) || strings.EqualFold(a, shortB))
}

// findObjection returns what speaks against the machine being this worker's, or "" if nothing does.
func (seen observation) findObjection(placed placements) string {
	m, me := seen.machine, seen.me
	namesake := slices.IndexFunc(seen.workers, func(other gpustack.Worker) bool { return other.ID != me.ID && m.isNamedLike(other) })
	hasOurWorkload := slices.ContainsFunc(seen.resources, func(r resource) bool {
		return r.isContainerOrPod() && !r.isForeign() && placed.instances[r.workload] == here
	})
	switch {
	case seen.runsInstances() && !hasOurWorkload:
		return fmt.Sprintf("the token belongs to the worker %q, but none of that worker's instances has a workload here", me.Name)
	case m.hasNameOf(me):
		return ""
	case namesake >= 0:
		return fmt.Sprintf("%s belongs to the worker %q, but the token belongs to the worker %q", m, seen.workers[namesake].Name, me.Name)
	case m.host != nil && !m.isHostOf(me):
		return fmt.Sprintf("the token belongs to the worker %q, which has neither the name nor an address of this host, %q", me.Name, m.host.Name)
	case m.name == "" && !m.isNode && !m.isHostOf(me):
		return "the Docker daemon does not report its host name at GET /info, and the exporter is not on this worker's own host"
	default:
		return ""
	}
}

// runsInstances reports whether the server takes it that this worker has the workload of an instance or a follower.
func (l serverLists) runsInstances() bool {
	for _, instance := range l.instances {
		isFollowedHere := slices.ContainsFunc(instance.DistributedServers.SubordinateWorkers,
			func(subordinate gpustack.SubordinateWorker) bool { return subordinate.WorkerID == l.me.ID })
		if (instance.WorkerID == l.me.ID || isFollowedHere) && !slices.Contains(mayLackWorkload, instance.State) {
			return true
		}
	}
	return false
}

// mayLackWorkload are the states of an instance that has yet to start, or that has failed.
var mayLackWorkload = []string{"pending", "analyzing", "scheduled", "initializing", "downloading", "starting", "error"}
