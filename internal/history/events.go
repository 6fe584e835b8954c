package history

import (
	"cmp"
	"time"
)

// Event is a change that a scrape found.
type Event struct {
	At   time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	// Detail is the new state, the new version, or the finding's code.
	Detail string `json:"detail,omitempty"`
	// Evidence is why the target went down, or what a finding began with.
	Evidence string `json:"evidence,omitempty"`
	// After is the scrape before, since which it may have happened at any time. It is zero for the first scrape and for a finding.
	After time.Time `json:"-"`
}

// EventKind says what has changed.
type EventKind string

// The kinds of events.
const (
	NewState     EventKind = "state"
	Restart      EventKind = "restart"
	NewVersion   EventKind = "version"
	FindingBegan EventKind = "finding_began"
	FindingEnded EventKind = "finding_ended"
)

const (
	mostEvents = 64
	// mostStarts is more than it takes to show a crash loop.
	mostStarts = 20
)

func (r *Recorder) noteEvents(t *Target, before Scrape) {
	note := func(kind EventKind, detail, evidence string) {
		t.Events = latest(t.Events, mostEvents, Event{t.At, kind, detail, evidence, before.At})
	}
	if t.Restarted {
		t.Restarts++
		t.RestartedAt = latest(t.RestartedAt, mostStarts, t.At)
		note(Restart, "", "")
	}
	if t.State != before.State {
		t.StateSince = t.At
		note(NewState, string(t.State), t.Error)
	}
	if t.Version != "" && t.KnownVersion != "" && t.Version != t.KnownVersion {
		note(NewVersion, t.Version, "")
	}
	t.KnownVersion = cmp.Or(t.Version, t.KnownVersion)

	switch {
	case t.State != Down:
		if r.wasGone {
			t.ReturnedAt = latest(t.ReturnedAt, mostStarts, t.At)
		}
		t.AnsweredAt, r.wasGone = t.At, false
	case t.Unreachable && !t.AnsweredAt.IsZero():
		r.wasGone = true
	}
}

// Note adds an event that was found in the history, and not in a scrape.
func (r *Recorder) Note(event Event) {
	r.target = new(*r.target)
	r.target.Events = latest(r.target.Events, mostEvents, event)
}
