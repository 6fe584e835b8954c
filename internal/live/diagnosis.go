package live

import (
	"cmp"
	"fmt"
	"math"
	"time"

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
	NoProgress:     "Unless one very long prompt is in prefill, it hangs. Save its log, then restart it.",
	SlotLimited:    "Raise its limit on running requests, or add a replica.",
	KVCacheLimited: "Give the KV cache more memory, run fewer or shorter requests at once, or add a replica.",
	Queueing:       "Add a replica, or send less. If it has a limit on running requests, give that as the target's max_running_requests.",
	PrefillBound:   "Shorten the prompts, let them share a cached prefix, or add a replica.",
	CPUOffload:     "Free GPU memory, or use a smaller quantization or context.",
}

// diagnosis finds what is wrong with one shard.
type diagnosis struct {
	target *target
	shard  *shard
	peers  peers
}

func (d diagnosis) findings() []Finding {
	if d.shard.asleep() {
		return nil
	}
	findings := d.cpuOffload()
	switch {
	case !d.hasWholeWindow() || !d.shard.schedules():
		return findings
	case d.waitsForPrefill() && d.peers.prefilling[d.model()]:
		return findings
	case d.isStalled():
		return append(findings, d.noProgress())
	case d.isStuck():
		// Its gauges may be out of date, so they can show that it has a queue but not why.
		return append(findings, d.queueing()...)
	}
	causes := append(d.limit(), d.prefillBound()...)
	if len(causes) == 0 {
		causes = d.queueing()
	}
	if len(causes) > 0 {
		causes = append(causes, d.imbalanced()...)
	}
	return append(findings, causes...)
}

func (d diagnosis) advice() mapping.Advice { return d.target.runtime.Advice.Over(generalAdvice) }

func (d diagnosis) hasWholeWindow() bool { return d.shard.span() >= shortestSpan(d.target.window) }

// throughout reports whether what began at this time has held for the whole window.
func (d diagnosis) throughout(began time.Time) bool {
	return !began.IsZero() && !began.After(d.shard.points[0].at) && d.hasWholeWindow()
}

func (d diagnosis) lasted(began time.Time) time.Duration { return d.shard.latest().at.Sub(began) }

func (d diagnosis) hasQueue() bool { return d.throughout(d.shard.queuedSince) }

// waitsForPrefill reports whether all that the shard holds may be in prefill on another server.
func (d diagnosis) waitsForPrefill() bool {
	return (d.shard.role == naming.FrontendRole || d.shard.role == naming.DecodeRole) && d.shard.gauges[running].isZero()
}

// isStuck reports whether it has had work and shown no progress throughout.
func (d diagnosis) isStuck() bool {
	// A counter with few digits takes many steps to move.
	var unseenSteps float64
	if digits := d.target.runtime.Digits; digits > 0 {
		unseenSteps = math.Pow(10, math.Floor(math.Log10(d.shard.totals.counters[progress].Value))+1-float64(digits))
	}
	return d.throughout(d.shard.stuckSince) && d.lasted(d.shard.stuckSince).Seconds() >= unseenSteps*slowestStep.Seconds()
}

func (d diagnosis) isStalled() bool {
	patience := d.target.runtime.GaugeDelay
	if d.waitsForPrefill() {
		patience = max(patience, remotePrefill)
	}
	return d.isStuck() && d.lasted(d.shard.stuckSince) >= patience+shortestSpan(d.target.window)
}

// isSuspect reports whether a queue or a stop has lasted for half the window, and not yet long enough for a finding.
func (d diagnosis) isSuspect() bool {
	lasts := func(began time.Time) bool { return !began.IsZero() && d.lasted(began) >= d.target.window/2 }
	s := d.shard
	return !s.asleep() && (lasts(s.queuedSince) && !d.hasQueue() || lasts(s.stuckSince) && !d.isStalled())
}

func (d diagnosis) noProgress() Finding {
	s := d.shard
	return Finding{NoProgress, Critical, fmt.Sprintf("It holds %s and has done no work for %s.",
		Plural(s.latest().requests().Value, "request"), Duration(d.lasted(s.stuckSince))), d.advice().NoProgress}
}

func (d diagnosis) queueEvidence() string {
	return fmt.Sprintf("%s waiting, and the queue has not emptied for %s.",
		Plural(d.shard.gauges[waiting].Value, "request"), Duration(d.lasted(d.shard.queuedSince)))
}

// limit names what holds requests back. The KV cache comes first, since more slots would then do harm.
func (d diagnosis) limit() []Finding {
	s := d.shard
	peakKV, preempted := s.peak(kvUsage), s.growth().counters[preemptions].Value
	full := peakKV.Value > kvCacheFullRatio
	// A preemption proves that the cache was full, even if that was between two scrapes.
	if full && d.hasQueue() || preempted > 0 && (full || d.hasQueue()) {
		evidence := "The KV cache ran full."
		if full {
			evidence = fmt.Sprintf("The KV cache is up to %s full.", peakKV.Percent())
		}
		if d.hasQueue() {
			evidence += " " + d.queueEvidence()
		}
		if preempted > 0 {
			evidence += fmt.Sprintf(" %s in the last %s.", Plural(preempted, "preemption"), Duration(s.span()))
		}
		return []Finding{{KVCacheLimited, Warning, evidence, d.advice().KVCacheLimited}}
	}

	// A slot is empty for a moment between two requests.
	atLimit := func(p *point) bool {
		return p.gauges[maxRunning].Value > 0 && p.gauges[running].Value >= p.gauges[maxRunning].Value
	}
	if !d.hasQueue() || s.share(atLimit) <= 0.5 {
		return nil
	}
	evidence := fmt.Sprintf("It runs its limit of %s", Plural(s.peak(maxRunning).Value, "request"))
	if peakKV.Known {
		evidence += fmt.Sprintf(", with the KV cache at %s", peakKV.Percent())
	}
	return []Finding{{SlotLimited, Warning, evidence + ". " + d.queueEvidence(), d.advice().SlotLimited}}
}

func (d diagnosis) lateFirstToken() float64 {
	return cmp.Or(d.shard.gauges[firstTokenObjective].Value, lateFirstToken.Seconds())
}

func (d diagnosis) prefillBound() []Finding {
	s := d.shard
	if s.role == naming.PrefillRole {
		return nil // It is there to do nothing else.
	}
	var inPrefill time.Duration
	for _, p := range s.points[1:] {
		if p.inPrefill {
			inPrefill += p.withoutProgress
		}
	}
	growth := s.growth()
	prefill, decode, firstToken := growth.counters[prefillSeconds], growth.counters[decodeSeconds], growth.firstToken.latency().Mean

	var evidence string
	switch {
	case decode.Known && prefill.Value > decode.Value && firstToken.Value > d.lateFirstToken():
		evidence = fmt.Sprintf("Prefill took %s of the time of the requests that ended in the last %s, and first tokens took %s on average.",
			prefill.over(prefill.Value+decode.Value).Percent(), Duration(s.span()), firstToken.Seconds())
	// Requests count their time only when they end, which a long prefill does not within a window.
	case inPrefill > s.span()/2 && inPrefill.Seconds() > d.lateFirstToken():
		evidence = fmt.Sprintf("For %s of the last %s no token came out, while long prompts filled the KV cache to %s.",
			Duration(inPrefill), Duration(s.span()), s.peak(kvUsage).Percent())
	default:
		return nil
	}
	return []Finding{{PrefillBound, Warning, evidence, d.advice().PrefillBound}}
}

// queueing is for a queue with no known cause.
func (d diagnosis) queueing() []Finding {
	if !d.hasQueue() || d.queueDrainsQuickly() {
		return nil
	}
	s, evidence := d.shard, d.queueEvidence()
	staysLevel := s.share(func(p *point) bool { return p.gauges[running] == s.peak(running) }) > 0.5
	if staysLevel && s.peak(running).Value > 0 && !s.gauges[maxRunning].Known {
		evidence += fmt.Sprintf(" It runs %s at a time, which may be its limit.", s.peak(running).Count())
	}
	if s.gauges[kvUsage].Known {
		evidence += fmt.Sprintf(" The KV cache is %s full.", s.gauges[kvUsage].Percent())
	}
	return []Finding{{Queueing, Warning, evidence, d.advice().Queueing}}
}

// queueDrainsQuickly estimates the wait as the queue's length over the rate at which the server starts or ends requests.
func (d diagnosis) queueDrainsQuickly() bool {
	s := d.shard
	var queued, started, ended float64
	for _, other := range d.target.shards {
		if other.id.model == s.id.model {
			growth := other.growth()
			queued += other.gauges[waiting].Value
			started += growth.firstToken.count
			ended += growth.counters[successes].Value
		}
	}
	acceptable := briefWait.Seconds()
	// These count requests as waiting that are in prefill or in a KV transfer.
	if s.role == naming.FrontendRole || s.peak(deferred).Value > 0 || s.peak(running).isZero() {
		acceptable = d.lateFirstToken()
	}
	return queued < acceptable*max(started, ended)/s.span().Seconds()
}

func (d diagnosis) imbalanced() []Finding {
	idle, found := d.peers.idle[d.deployment()]
	if !found || !d.hasQueue() {
		return nil
	}
	name, advice := idle.target.name, "Check that the load balancer knows the idle replica, and that sticky sessions do not pin the load."
	if idle.target == d.target {
		name, advice = "its shard "+idle.target.shardName(idle.shard), "Check how requests are spread over its data-parallel ranks."
	}
	return []Finding{{Imbalanced, Warning, fmt.Sprintf("%s waiting, while %s has had nothing to do for %s.",
		Plural(d.shard.gauges[waiting].Value, "request"), name, Duration(idle.shard.span())), advice}}
}

func (d diagnosis) cpuOffload() []Finding {
	onGPU, onCPU := d.shard.gauges[bytesOnGPU], d.shard.gauges[bytesOnCPU]
	if onGPU.Value == 0 || onCPU.Value == 0 {
		return nil
	}
	return []Finding{{CPUOffload, Warning, fmt.Sprintf("%s of %s (%s) is in host memory and %s on a GPU, which makes every token slow.",
		onCPU.Bytes(), cmp.Or(d.shard.id.servedModel, d.shard.id.model, "the model"), onCPU.over(onCPU.Value+onGPU.Value).Percent(), onGPU.Bytes()),
		d.advice().CPUOffload}}
}
