package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
)

// GPUs are the host's.
type GPUs struct{ history history.GPUs }

// OfGPUs takes the zero value if there is no source of them.
func OfGPUs(past history.GPUs) GPUs { return GPUs{past} }

type gpuFault struct {
	condition, evidence, advice string
	// since is zero if it is not known.
	since time.Time
}

func (f gpuFault) finding(d *history.Device) Finding {
	return Finding{Code: GPUFault, Severity: Critical, Since: f.since, Evidence: fmt.Sprintf("GPU %s %s.", d.Index, f.evidence), Advice: f.advice}
}

const offTheBusAdvice = "Look in the kernel's log for an Xid. A GPU that fell off the bus needs a reboot."

func xidFault(xid int) gpuFault {
	class := gpu.ClassifyXid(xid)
	return gpuFault{condition: fmt.Sprint("Xid ", xid), evidence: fmt.Sprintf("reported Xid %d (%s)", xid, class.Name), advice: class.Advice}
}

// currentFault leaves out an Xid that was there before the first scrape, since the code stays after a recovery.
func (g GPUs) currentFault(d *history.Device) (fault gpuFault, found bool) {
	switch now, ago := g.history.AskedAt, g.history.AskedAt.Sub(d.FaultAt); {
	case d.IsGone():
		return gpuFault{"gone", "vanished from the GPU source " + figure.Duration(now.Sub(d.GoneSince)) + " ago", offTheBusAdvice, d.GoneSince}, true
	case slices.Contains(g.history.Lost, d.Index):
		return gpuFault{"lost", "has fallen off the bus, according to the GPU source", offTheBusAdvice, g.history.LostSince}, true
	case slices.Contains(g.history.Lost, gpupage.UnknownGPU):
		return gpuFault{"unreadable", "cannot be read, because it or another GPU has fallen off the bus", offTheBusAdvice, g.history.LostSince}, true
	case ago < history.FaultRememberedFor:
		fault = gpuFault{condition: "ECC error", evidence: "had an uncorrected memory error", advice: "Drain the GPU and reset it. Replace it if the error returns."}
		if d.FaultXid != 0 {
			fault = xidFault(d.FaultXid)
		}
		fault.evidence, fault.since = fault.evidence+" "+figure.Duration(ago)+" ago", d.FaultAt
		return fault, true
	case now.Sub(g.history.At) > history.GoneRememberedFor:
		return gpuFault{}, false // The source has been down for too long to go by its last readings.
	case d.Healthy.Is(0) && d.Xid.Is(gpu.FellOffTheBus):
		// The code stays, so a GPU that works again has recovered.
		return xidFault(gpu.FellOffTheBus), d.Use[""].Utilization.Value == 0
	case d.Healthy.Is(0):
		evidence := "is unhealthy, according to the GPU source"
		if g.history.IsDown() {
			evidence = "was unhealthy when the GPU source last answered, " + figure.Duration(now.Sub(g.history.At)) + " ago"
		}
		return gpuFault{
			condition: "unhealthy", evidence: evidence, advice: "Drain the GPU, and look in the kernel's log for the cause.",
		}, true
	default:
		return gpuFault{}, false
	}
}

// throttledBy returns the reasons for which the GPU was slowed down, if it was for most of a whole window.
func (g GPUs) throttledBy(d *history.Device) (reasons []string) {
	var throttled float64
	for _, t := range d.Throttles {
		if len(t.Reasons) > 0 {
			throttled++
			reasons = t.Reasons
		}
	}
	if g.history.IsDown() || throttled <= throttledRatio*float64(len(d.Throttles)) || g.history.At.Sub(d.Throttles[0].At) < history.Nearly(g.history.Window) {
		return nil
	}
	return reasons
}

// Health also returns a few words on what is wrong with the GPU, or was.
func (g GPUs) Health(d *history.Device) (health Health, condition string) {
	switch fault, faulty := g.currentFault(d); {
	case faulty:
		return Critical, fault.condition
	case g.throttledBy(d) != nil:
		return Warning, "throttled"
	case d.Xid.Value > 0:
		return Healthy, "last Xid " + d.Xid.Count()
	default:
		return Healthy, ""
	}
}

// Faults has the evidence of each GPU's fault, by its index.
func (g GPUs) Faults() map[string]string {
	faults := map[string]string{}
	for _, d := range g.history.Devices {
		if fault, found := g.currentFault(d); found {
			faults[d.Index] = fault.finding(d).Evidence
		}
	}
	return faults
}

// UnheldFaults are those of the GPUs that none of these targets has held lately, so that no target has the finding.
func (g GPUs) UnheldFaults(targets []string) (findings []Finding) {
	for _, d := range g.history.Devices {
		heldIt := func(target string) bool { return !d.HeldUntil[target].IsZero() }
		if fault, found := g.currentFault(d); found && !slices.ContainsFunc(targets, heldIt) {
			findings = append(findings, fault.finding(d))
		}
	}
	return findings
}

// findings takes the target's other findings.
func (g GPUs) findings(t *history.Target, others []Finding) []Finding {
	hasStopped := slices.ContainsFunc(others, func(f Finding) bool { return f.Severity == Critical && f.Code != ObjectiveMissed })
	var faults, throttles []Finding
	for _, d := range g.history.Devices {
		if heldUntil, heldLately := d.HeldUntil[t.Name]; heldLately {
			if faults = append(faults, g.faultFinding(d, hasStopped)...); heldUntil.Equal(g.history.At) {
				throttles = append(throttles, g.throttleFinding(d, t)...)
			}
		}
	}
	return append(asOne(faults), asOne(throttles)...)
}

func (g GPUs) faultFinding(d *history.Device, engineHasStopped bool) []Finding {
	if fault, found := g.currentFault(d); found {
		return []Finding{fault.finding(d)}
	}
	// Whoever is on call comes after the fault. An Xid of unknown age is a lead if the engine on that GPU has stopped.
	if xid := int(d.Xid.Value); engineHasStopped && gpu.ClassifyXid(xid).Fault {
		fault := xidFault(xid)
		fault.evidence += " at an unknown time"
		fault.advice = "Look in the kernel's log for the time of the Xid. If it is recent: " + fault.advice
		return []Finding{fault.finding(d)}
	}
	return nil
}

func (g GPUs) throttleFinding(d *history.Device, t *history.Target) []Finding {
	const busy = 0.25
	reasons, underLoad := g.throttledBy(d), t.Latest().MostRunning().Value > 0 || d.Use[""].Utilization.Value >= busy
	if reasons == nil || !underLoad {
		return nil
	}
	evidence := fmt.Sprintf("GPU %s was slowed down (%s) for most of the last %s",
		d.Index, strings.Join(reasons, " and "), figure.Duration(g.history.At.Sub(d.Throttles[0].At)))
	if d.Temperature.Known {
		evidence += ", and is at " + d.Temperature.In("°C")
	}
	return []Finding{{
		Code: GPUThrottled, Severity: Warning, Evidence: evidence + ".",
		Advice: "Check the host's cooling and power supply, or move the model to another GPU.",
	}}
}

// asOne joins the findings of one kind on several GPUs.
func asOne(findings []Finding) []Finding {
	for i := 1; i < len(findings); i++ {
		findings[0].Evidence += " " + findings[i].Evidence
	}
	return findings[:min(len(findings), 1)]
}
