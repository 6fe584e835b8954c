package history

import (
	"slices"
	"time"
)

const (
	// DefaultWindow is how far back rates and findings look, unless the scrapes are further apart than that.
	DefaultWindow = 5 * time.Second
	// ScrapesPerWindow is the most that a window is made for.
	ScrapesPerWindow = 30
	// LongestGap allows for one missed scrape at an interval of a minute. What came before a longer gap says nothing about now.
	LongestGap = 150 * time.Second

	// closest is how far apart the latest scrapes are kept. Closer ones, as from several scrapers, are joined.
	closest = 500 * time.Millisecond
	// mostRecent is how many of the latest scrapes are kept at most.
	mostRecent = 2 * ScrapesPerWindow
	// fewestLooks is how many scrapes it takes to say what a gauge mostly is, where a window has fewer.
	fewestLooks = 4
)

// Nearly is the least that counts as this long, since scrapes do not come exactly on time.
func Nearly(length time.Duration) time.Duration { return length - length/10 }

// timed is what is kept of one scrape.
type timed interface{ time() time.Time }

// windowOf returns as few of the latest items as span a window.
func windowOf[Item timed](items []Item, window time.Duration) []Item {
	first := max(len(items)-mostRecent, 0)
	for first+1 < len(items) && items[len(items)-1].time().Sub(items[first+1].time()) >= Nearly(window) {
		first++
	}
	return items[first:]
}

// latest returns a new list, of the latest items and then next. Readers may still hold the old one.
func latest[Item any](items []Item, most int, next Item) []Item {
	return slices.Concat(items[max(len(items)+1-most, 0):], []Item{next})
}

// withLook adds an item, and keeps those of a window, or the fewestLooks if that is more.
func withLook[Item timed](items []Item, next Item, window time.Duration) []Item {
	items = latest(items, mostRecent, next)
	return slices.Delete(items, 0, max(len(items)-max(len(windowOf(items, window)), fewestLooks), 0))
}

// isProvisional reports whether the last item came too soon after the one before it, so that the next one takes its place.
func isProvisional[Item timed](items []Item, spacing time.Duration) bool {
	last := len(items) - 1
	return last > 0 && items[last].time().Sub(items[last-1].time()) < Nearly(spacing)
}

// streak is a run of scrapes in which a gauge showed something, such as a queue. Nobody knows what it showed between them.
type streak struct {
	began time.Time
	// closeSince is the first scrape after the last gap of more than two windows.
	closeSince time.Time
	longestGap time.Duration
}

func (s streak) extended(holds bool, at time.Time, gap, window time.Duration) streak {
	switch {
	case !holds:
		return streak{}
	case s.began.IsZero():
		return streak{began: at, closeSince: at}
	case gap > 2*window:
		s.closeSince = at
	}
	s.longestGap = max(s.longestGap, gap)
	return s
}

// since is the time from which the streak has been seen often enough to be believed, or zero if there is none.
// Two scrapes far apart prove nothing, but four that are evenly spaced do, whatever the interval.
func (s streak) since(now time.Time) time.Time {
	const largestShareOfAGap = 0.4
	if s.longestGap.Seconds() <= largestShareOfAGap*now.Sub(s.began).Seconds() {
		return s.began
	}
	return s.closeSince
}

// since returns when a condition began to hold, or zero if it does not hold now.
func since(began, now time.Time, holds bool) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return now
	default:
		return began
	}
}
