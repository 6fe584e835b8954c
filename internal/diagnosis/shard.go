package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// lateFirstToken is for a model with no objective.
	lateFirstToken = 2 * time.Second
	// briefWait is how long requests may wait for the next step of a busy, healthy engine.
	briefWait = 250 * time.Millisecond
	// remotePrefill is how long a server may wait for a prefill on another, which this exporter may not see.
	remotePrefill = 30 * time.Second
)

var generalAdvice = mapping.Advice{
	NoProgress:     "The engine is hung, unless one very long prompt is in prefill. Save its log, then restart it.",
	SlotLimited:    "Raise its limit on running requests, or add a replica.",
	KVCacheLimited: "Give the KV cache more memory, run fewer or shorter requests at once, or add a replica.",
	Queueing:       "Add a replica, or send fewer requests.",
	PrefillBound:   "Shorten the prompts, let them share a cached prefix, or add a replica.",
	CPUOffload:     "Free GPU memory, or use a smaller quantization or context.",
	CPUOnly:        "Look in its log for why it uses no GPU, and check that it may use the driver and the devices.",
}

const (
	// noRoomForSlots stands in for the advice to raise the limit.
	noRoomForSlots = "Add a replica. A higher limit would soon fill the KV cache."
	limitAdvice    = " The exporter does not know its limit on running requests; set that limit as the target's max_running_requests."
)

func adviceFor(t *history.Target) mapping.Advice { return t.Runtime.Advice.Over(generalAdvice) }

// judge finds what is wrong with one shard.
type judge struct {
	target *history.Target
	shard  *history.Shard
	held   held
}

// findings are about its queue and its progress.
func (j judge) findings(peers func() peers) []Finding {
	switch {
	case !j.hasWholeWindow() || !j.shard.Schedules():
		return nil
	case j.waitsForPrefill() && j.shard.Latest().Requests().Value > 0 && peers().prefilling[j.model()]:
		return nil
	case j.isStalled():
		return []Finding{j.noProgress()}
	case j.isStuck():
		// Its gauges may be out of date, so they can show that it has a queue but not why.
		return j.queueing()
	}
	causes := append(j.limit(), j.prefillBound()...)
	if len(causes) == 0 {
		causes = j.queueing()
	}
	if len(causes) > 0 {
		causes = append(causes, j.imbalanced(peers())...)
	}
	return causes
}

// warning is for a finding that began with the shard's queue, if it has one.
func (j judge) warning(code Code, evidence, advice string) []Finding {
	return []Finding{{Code: code, Severity: Warning, Since: j.shard.QueuedSince(), Evidence: evidence, Advice: advice}}
}

func (j judge) hasWholeWindow() bool { return j.shard.Span() >= history.Nearly(j.target.Window) }

// throughout reports whether what began at this time has held for the whole window.
func (j judge) throughout(began time.Time) bool {
	return !began.IsZero() && !began.After(j.shard.Points[0].At) && j.hasWholeWindow()
}

func (j judge) lasted(began time.Time) time.Duration { return j.shard.Latest().At.Sub(began) }

func (j judge) hasQueue() bool { return j.throughout(j.shard.QueuedSince()) }

// mostlyWhileQueued reports whether something held in over half of the latest scrapes that had the present queue.
func (j judge) mostlyWhileQueued(holds func(*history.Point) bool) bool {
	var looks, held int
	for _, p := range j.shard.Looks {
		if p.At.Before(j.shard.QueuedSince()) {
			continue
		}
		if looks++; holds(p) {
			held++
		}
	}
	return 2*held > looks
}

// waitsForPrefill reports whether all that the shard holds may be in prefill on another server.
func (j judge) waitsForPrefill() bool {
	return j.shard.Role == naming.FrontendRole || j.shard.Role == naming.DecodeRole && j.shard.Gauges[history.Running].Is(0)
}

func (j judge) isStuck() bool { return j.target.IsStuck(j.shard) }

func (j judge) isStalled() bool {
	patience := j.target.Runtime.GaugeDelay
	if j.waitsForPrefill() {
		patience = max(patience, remotePrefill)
	}
	// Between two scrapes that are far apart, a KV cache can empty and then fill for a long prefill. A third scrape shows that.
	looks := j.shard.Looks
	seenThrice := len(looks) >= 3 && !j.shard.StuckSince.After(looks[len(looks)-3].At)
	return j.isStuck() && seenThrice && j.lasted(j.shard.StuckSince) >= patience+history.Nearly(j.target.Window)
}

func (j judge) noProgress() Finding {
	s := j.shard
	return Finding{Code: NoProgress, Severity: Critical, Since: s.StuckSince, Advice: adviceFor(j.target).NoProgress, Evidence: fmt.Sprintf(
		"It holds %s and has done no work for %s.", figure.Plural(s.Latest().Requests().Value, "request"), figure.Duration(j.lasted(s.StuckSince)))}
}

func (j judge) queueEvidence() string {
	if !j.shard.Gauges[history.Waiting].Known {
		return fmt.Sprintf("About %s waiting for a first token, and the queue has not emptied for %s.",
			figure.Plural(j.shard.Latest().Queue.Value, "request"), figure.Duration(j.lasted(j.shard.QueuedSince())))
	}
	return fmt.Sprintf("%s waiting, and the queue has not emptied for %s.",
		figure.Plural(j.shard.Latest().Queue.Value, "request"), figure.Duration(j.lasted(j.shard.QueuedSince())))
}

// limit names what holds requests back. The KV cache comes first, since more slots would then do harm.
func (j judge) limit() []Finding {
	s := j.shard
	peakKV, preempted := s.Peak(history.KVUsage), s.GrowthOf(history.Preemptions).Value
	full := peakKV.Value > KVCacheFullRatio
	staysNearlyFull := j.held.has(KVCacheLimited) && peakKV.Value > easing*KVCacheFullRatio
	// A preemption proves that the cache was full, even if that was between two scrapes.
	if (full || staysNearlyFull) && j.hasQueue() || preempted > 0 && (full || j.hasQueue()) {
		evidence := "The KV cache ran full."
		if full {
			evidence = fmt.Sprintf("The KV cache is up to %s full.", peakKV.Percent())
		} else if staysNearlyFull {
			evidence = fmt.Sprintf("The KV cache ran full, and is still up to %s full.", peakKV.Percent())
		}
		if j.hasQueue() {
			evidence += " " + j.queueEvidence()
		}
		if preempted > 0 {
			evidence += fmt.Sprintf(" %s in the last %s.", figure.Plural(preempted, "preemption"), figure.Duration(s.Span()))
		}
		return j.warning(KVCacheLimited, evidence, adviceFor(j.target).KVCacheLimited)
	}

	// A slot is empty for a moment between two requests.
	atLimit := func(p *history.Point) bool {
		return p.Gauges[history.MaxRunning].Value > 0 && p.Gauges[history.Running].Value >= p.Gauges[history.MaxRunning].Value
	}
	if !j.hasQueue() || !j.mostlyWhileQueued(atLimit) {
		return nil
	}
	evidence := fmt.Sprintf("It runs its limit of %s", figure.Plural(s.Peak(history.MaxRunning).Value, "request"))
	if peakKV.Known {
		evidence += fmt.Sprintf(", with the KV cache at %s", peakKV.Percent())
	}
	return j.warning(SlotLimited, evidence+". "+j.queueEvidence(), j.slotAdvice())
}

// slotAdvice looks at every shard's KV cache, since one flag sets the limit of all.
func (j judge) slotAdvice() string {
	roomy := eased(easing*KVCacheFullRatio, j.held.get(SlotLimited).Advice == noRoomForSlots)
	if slices.ContainsFunc(j.target.Shards, func(s *history.Shard) bool { return s.Peak(history.KVUsage).Value > roomy }) {
		return noRoomForSlots
	}
	return adviceFor(j.target).SlotLimited
}

func (j judge) lateFirstToken() float64 {
	return cmp.Or(j.shard.Gauges[history.FirstTokenObjective].Value, lateFirstToken.Seconds())
}

// timeInPrefill takes the last point of each stretch without progress for all of it, since a chunk can take several scrapes.
func (j judge) timeInPrefill() (total time.Duration) {
	var inStretch, inPrefill bool
	for _, p := range slices.Backward(j.shard.Points[1:]) {
		if !inStretch {
			inPrefill = p.InPrefill
		}
		if inStretch = p.WithoutProgress > 0; inPrefill {
			total += p.WithoutProgress
		}
	}
	return total
}

func (j judge) prefillBound() []Finding {
	s := j.shard
	if s.Role == naming.PrefillRole {
		return nil // It is there to do nothing else.
	}
	inPrefill, prefill, decode := j.timeInPrefill(), s.GrowthOf(history.PrefillSeconds), s.GrowthOf(history.DecodeSeconds)
	var firstToken figure.Figure
	if decode.Known && prefill.Value > decode.Value {
		latencies := s.Growth().FirstToken
		firstToken = figure.Of(latencies.Sum / latencies.Count)
	}

	var evidence string
	switch {
	case firstToken.Value > j.lateFirstToken():
		evidence = fmt.Sprintf("Prefill took %s of the time of the requests that ended in the last %s, and first tokens took %s on average.",
			prefill.Over(prefill.Value+decode.Value).Percent(), figure.Duration(s.Span()), firstToken.Seconds())
	// Requests count their time only when they end, which a long prefill does not within a window.
	case inPrefill > s.Span()/2 && inPrefill.Seconds() > j.lateFirstToken():
		evidence = fmt.Sprintf("For %s of the last %s no token came out, while long prompts filled the KV cache to %s.",
			figure.Duration(inPrefill), figure.Duration(s.Span()), s.Peak(history.KVUsage).Percent())
	default:
		return nil
	}
	return j.warning(PrefillBound, evidence, adviceFor(j.target).PrefillBound)
}

// queueing is for a queue with no known cause.
func (j judge) queueing() []Finding {
	if !j.hasQueue() || j.queueDrainsQuickly() {
		return nil
	}
	s, evidence := j.shard, j.queueEvidence()
	staysLevel := j.mostlyWhileQueued(func(p *history.Point) bool { return p.Gauges[history.Running] == s.Peak(history.Running) })
	if staysLevel && s.Peak(history.Running).Value > 0 && !s.Gauges[history.MaxRunning].Known {
		evidence += fmt.Sprintf(" It runs %s at a time, which may be its limit.", s.Peak(history.Running).Count())
	}
	if s.Gauges[history.KVUsage].Known {
		evidence += fmt.Sprintf(" The KV cache is %s full.", s.Gauges[history.KVUsage].Percent())
	}
	advice := adviceFor(j.target).Queueing
	if s.Gauges[history.Running].Known && !s.Gauges[history.MaxRunning].Known {
		advice += limitAdvice
	}
	return j.warning(Queueing, evidence, advice)
}

// queueDrainsQuickly estimates the wait as the queue's length over the rate at which the server starts or ends requests.
func (j judge) queueDrainsQuickly() bool {
	s := j.shard
	var queued, started, ended float64
	for _, other := range j.target.Shards {
		if other.Model == s.Model {
			growth := other.Growth()
			queued += other.Latest().Queue.Value
			started += growth.FirstToken.Count
			ended += growth.Completions().Value
		}
	}
	acceptable := briefWait.Seconds()
	// These count requests as waiting that are in prefill or in a KV transfer.
	if s.Role == naming.FrontendRole || s.Peak(history.Deferred).Value > 0 || s.Peak(history.Running).Is(0) {
		acceptable = j.lateFirstToken()
	}
	return queued < acceptable*max(started, ended)/s.Span().Seconds()
}

func (j judge) imbalanced(peers peers) []Finding {
	idle, found := peers.idle[j.deployment()]
	if !found || !j.hasQueue() {
		return nil
	}
	name, advice := idle.target.Name, "Check that the load balancer knows the idle replica, and that sticky sessions do not pin the load."
	if idle.target.Name == j.target.Name {
		name, advice = "its shard "+idle.target.ShardName(idle.shard), "Check how requests are spread over its data-parallel ranks."
	}
	return []Finding{{Code: Imbalanced, Severity: Warning, Advice: advice, Evidence: fmt.Sprintf("%s waiting, while %s has had nothing to do for %s.",
		figure.Plural(j.shard.Latest().Queue.Value, "request"), name, figure.Duration(idle.shard.Span()))}}
}
