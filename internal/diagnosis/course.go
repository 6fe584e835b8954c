package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Two things keep a finding from flapping. While it holds its threshold is lower, and it ends only after it has not been seen for a while.

// easing is the share of its threshold at which a finding still holds.
const easing = 0.75

// held are a target's findings at the scrape before.
type held []Finding

// get returns the zero Finding if there is none with this code.
func (h held) get(code Code) Finding {
	if i := slices.IndexFunc(h, func(f Finding) bool { return f.Code == code }); i >= 0 {
		return h[i]
	}
	return Finding{}
}

func (h held) has(code Code) bool { return h.get(code).Code != "" }

func eased(threshold float64, isHeld bool) float64 {
	if isHeld {
		return easing * threshold
	}
	return threshold
}

// patience is for how long, and at how many scrapes, a finding must be unseen before it ends.
type patience struct {
	time    time.Duration
	scrapes int
}

var (
	// A gauge that dips at one scrape takes four more to be believed again.
	forGauges = patience{30 * time.Second, 5}
	// A scrape that fails costs the next one its rates too.
	forCounters = patience{15 * time.Second, 3}

	// The findings that are not listed are states, which end at once.
	patienceFor = map[Code]patience{
		SlotLimited: forGauges, KVCacheLimited: forGauges, Queueing: forGauges, PrefillBound: forGauges, Imbalanced: forGauges,
		GPUThrottled: forGauges, Slower: forGauges,
		NoProgress: forGauges, Failing: forCounters, SlowDecoding: forCounters, ObjectiveMissed: forCounters,
	}
)

// supersededBy has the findings that name a better cause. More slots, for one, would harm an engine whose KV cache runs full.
var supersededBy = map[Code][]Code{
	KVCacheLimited: {NoProgress},
	PrefillBound:   {NoProgress},
	SlotLimited:    {NoProgress, KVCacheLimited},
	Queueing:       {NoProgress, KVCacheLimited, SlotLimited, PrefillBound},
	Restarted:      {CrashLoop},
}

// followedBy takes the findings that the target's last scrape shows, and returns those that hold after it.
func (h held) followedBy(seen []Finding, t *history.Target) []Finding {
	for i := range seen {
		f := &seen[i]
		if earlier := h.get(f.Code); earlier.wasSeenLately(t) {
			f.Since = earlier.Since
		}
		f.Since = cmp.Or(f.Since, t.At)
		f.seenAt, f.seenEvidence = t.At, f.Evidence
	}
	for _, f := range h {
		if !held(seen).has(f.Code) && f.outlasts(t) {
			f.Evidence = f.seenEvidence + " That was " + figure.Duration(t.At.Sub(f.seenAt)) + " ago."
			seen = append(seen, f)
		}
	}
	all := held(slices.Clone(seen))
	seen = slices.DeleteFunc(seen, func(f Finding) bool { return slices.ContainsFunc(supersededBy[f.Code], all.has) })
	slices.SortStableFunc(seen, func(a, b Finding) int {
		return cmp.Or(worstFirst(a, b), slices.Index(codes, a.Code)-slices.Index(codes, b.Code))
	})
	return seen
}

// wasSeenLately is false after a gap in the scrapes, in which the trouble may have ended.
func (f Finding) wasSeenLately(t *history.Target) bool { return !t.Recent[0].At.After(f.seenAt) }

// outlasts reports whether a finding that the last scrape does not show holds all the same.
func (f Finding) outlasts(t *history.Target) bool {
	isSameRun := t.State != history.Asleep && !t.Unreachable && !t.Restarted && f.wasSeenLately(t)
	var unseen int
	for _, m := range t.Recent {
		if m.At.After(f.seenAt) {
			unseen++
		}
	}
	wait := patienceFor[f.Code]
	standsStill := func(s *history.Shard) bool { return s.Latest().WithoutProgress > 0 }
	if f.Code == NoProgress && t.Span() > 0 && !slices.ContainsFunc(t.Shards, standsStill) {
		wait = patience{time: forCounters.time} // It works again, which one scrape can prove.
	}
	return isSameRun && (unseen < wait.scrapes || t.At.Sub(f.seenAt) < wait.time)
}
