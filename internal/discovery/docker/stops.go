package docker

import (
	"slices"
	"sync"

	"github.com/moby/moby/api/types/events"
)

// stops are the latest containers that somebody has stopped on purpose. Only an event tells that from a crash:
// an engine may crash with the exit code 0, and one that is slow to stop is killed.
type stops struct {
	mu  sync.Mutex
	ids []string
}

func (s *stops) note(event events.Message) {
	const most = 1000
	if event.Action != events.ActionStop && event.Action != events.ActionStart {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ids = slices.DeleteFunc(s.ids, func(id string) bool { return id == event.Actor.ID })
	if event.Action == events.ActionStop {
		s.ids = append(s.ids[max(0, len(s.ids)-most+1):], event.Actor.ID)
	}
}

func (s *stops) has(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.ids, id)
}
