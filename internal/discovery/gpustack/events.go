package gpustack

import (
	"reflect"
	"slices"
	"sync"

	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// eventFilter tells which events concern this worker. The watches carry those of every worker.
type eventFilter struct {
	mu       sync.Mutex
	workerID int
	// listed are this worker's instances at the last refresh.
	listed []api.Instance
	// lastEvents has the last event of each instance that runs here, by id.
	lastEvents map[int]api.Event
}

func (f *eventFilter) setWorker(id int) (isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if id == f.workerID {
		return false
	}
	f.workerID, f.lastEvents = id, map[int]api.Event{}
	return true
}

// forgetEvents is for a new connection, which replays every row. A deletion since the last one is never told.
func (f *eventFilter) forgetEvents() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.lastEvents)
}

func (f *eventFilter) setListed(instances []api.Instance) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listed = instances
}

// instanceMatters passes the events of instances that run or ran here, but for updates to fields we do not use, such as download progress.
func (f *eventFilter) instanceMatters(event api.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.workerID == 0 {
		return false // The first refresh has yet to list.
	}
	id := event.Data.ID
	last, ranHere := f.lastEvents[id]
	if event.Type == api.Deleted || !runsOn(event.Data, f.workerID) {
		delete(f.lastEvents, id)
		return ranHere || slices.ContainsFunc(f.listed, func(i api.Instance) bool { return i.ID == id })
	}
	f.lastEvents[id] = event
	return event.Type != api.Updated || !reflect.DeepEqual(event, last)
}

func (f *eventFilter) modelMatters(event api.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.listed, func(i api.Instance) bool { return i.ModelID == event.Data.ID })
}

// knowsFollower reports whether the last list, or an event, has a follower on this worker.
func (f *eventFilter) knowsFollower() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	hasFollowerHere := func(instance api.Instance) bool { return followerPosition(instance, f.workerID) >= 0 }
	for _, event := range f.lastEvents {
		if hasFollowerHere(event.Data) {
			return true
		}
	}
	return slices.ContainsFunc(f.listed, hasFollowerHere)
}
