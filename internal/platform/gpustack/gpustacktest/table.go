package gpustacktest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// row is an object as it goes on the wire. A stored row is never changed, only replaced.
type row map[string]any

// matches applies the filters that the server knows, and ignores the rest.
func (r row) matches(query url.Values) bool {
	for _, key := range []string{"worker_id", "model_id", "state", "name"} {
		if want := query.Get(key); want != "" && want != "0" && strings.Trim(string(encode(r[key])), `"`) != want {
			return false
		}
	}
	return true
}

func (r row) with(changes row) row {
	changed := maps.Clone(r)
	maps.Copy(changed, changes)
	return changed
}

type table struct {
	rows     map[int]row
	watchers map[*watcher]bool
	// deleted rows are still replayed to each new watch, as from the server's stale cache.
	deleted []row
}

// newestFirst is the order of every list.
func (t *table) newestFirst(query url.Values) []row {
	rows := []row{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(t.rows))) {
		if t.rows[id].matches(query) {
			rows = append(rows, t.rows[id])
		}
	}
	return rows
}

type watcher struct {
	query  url.Values
	events chan []byte
}

const (
	created = iota + 1
	updated
	deleted

	zonelessTime = "2026-01-02T03:04:05.678901"
	queueLength  = 1024
)

func (s *Server) put(route string, r row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(s.tables[route], r.with(row{"created_at": zonelessTime + "Z", "updated_at": zonelessTime + "Z"}))
}

func (s *Server) store(t *table, r row) {
	id := r["id"].(int)
	if t.rows[id] == nil {
		s.publish(t, created, r)
	} else {
		s.publish(t, updated, r.with(row{"updated_at": zonelessTime}))
	}
	t.rows[id] = r
}

// Delete removes a row of a route. On 2.2 the event has only the id, as it has with several servers.
func (s *Server) Delete(route string, id int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tables[route]
	last := t.rows[id]
	delete(t.rows, id)
	if s.release >= V21 {
		t.deleted = append(t.deleted, last)
	}
	if s.release >= V22 {
		last = row{"id": id}
	}
	s.publish(t, deleted, last)
}

// Mute makes watches miss every later event.
func (s *Server) Mute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.muted = true
}

// Watchers counts the open watches of a route.
func (s *Server) Watchers(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.tables[route].watchers)
}

// publish filters by the new value, so a row that leaves a filter makes no event.
func (s *Server) publish(t *table, kind int, r row) {
	for w := range t.watchers {
		if !s.muted && r.matches(w.query) {
			select {
			case w.events <- s.event(kind, r):
			default: // A full queue loses events.
			}
		}
	}
}

func (s *Server) event(kind int, r row) []byte {
	id := r["id"]
	if s.release < V22 && kind != updated {
		id = nil
	}
	return append(encode(row{"type": kind, "data": r, "changed_fields": row{}, "id": id}), "\n\n"...)
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, t *table) {
	me := &watcher{query: r.URL.Query(), events: make(chan []byte, queueLength)}
	var next []byte
	s.mu.Lock()
	for _, replayed := range slices.Concat(t.newestFirst(nil), t.deleted) {
		if replayed.matches(me.query) {
			next = append(next, s.event(created, replayed)...)
		}
	}
	t.watchers[me] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(t.watchers, me)
	}()

	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	next = append(next, "\n\n"...) // A heartbeat.
	for {
		if _, err := w.Write(next); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case next = <-me.events:
		}
	}
}

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
