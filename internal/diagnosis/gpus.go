package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

type gpuFault struct{ condition, evidence, advice string }

func xidFault(xid int) gpuFault {
	class := gpu.ClassifyXid(xid)
	return gpuFault{fmt.Sprint("Xid ", xid), fmt.Sprintf("reported Xid %d (%s)", xid, class.Name), class.Advice}
}

// currentFault leaves out an Xid that was there before the first scrape, since the code stays after a recovery.
func (h Host) currentFault(d *history.Device) (fault gpuFault, found bool) {
	switch ago := h.gpus.At.Sub(d.FaultAt); {
	case d.IsGone():
		return gpuFault{"gone", "vanished from the GPU source " + figure.Duration(h.gpus.At.Sub(d.GoneSince)) + " ago",
			"Look in the kernel's log for an Xid. A GPU that fell off the bus needs a reboot."}, true
	case ago < history.FaultRememberedFor:
		fault = gpuFault{"ECC error", "had an uncorrected memory error", "Drain the GPU and reset it. Replace it if the error returns."}
		if d.FaultXid != 0 {
			fault = xidFault(d.FaultXid)
		}
		fault.evidence += " " + figure.Duration(ago) + " ago"
		return fault, true
	case d.Healthy.Is(0) && d.Xid.Is(gpu.FellOffTheBus):
		// The code stays, so a GPU that works again has recovered.
		return xidFault(gpu.FellOffTheBus), d.Use[""].Utilization.Value == 0
	case d.Healthy.Is(0):
		return gpuFault{"unhealthy", "is unhealthy, says the GPU source", "Drain the GPU, and look in the kernel's log for the cause."}, true
	default:
		return gpuFault{}, false
	}
}

// throttledBy returns the reasons for which the GPU was slowed down, if it was for most of a whole window.
func (h Host) throttledBy(d *history.Device) (reasons []string) {
	var throttled float64
	for _, t := range d.Throttles {
		if len(t.Reasons) > 0 {
			throttled++
			reasons = t.Reasons
		}
	}
	if throttled <= throttledRatio*float64(len(d.Throttles)) || h.gpus.At.Sub(d.Throttles[0].At) < history.Nearly(h.gpus.Window) {
		return nil
	}
	return reasons
}

// GPUHealth also returns a few words on what is wrong with the GPU, or was.
func (h Host) GPUHealth(d *history.Device) (health Health, condition string) {
	switch fault, faulty := h.currentFault(d); {
	case faulty:
		return Critical, fault.condition
	case h.throttledBy(d) != nil:
		return Warning, "throttled"
	case d.Xid.Value > 0:
		return Healthy, "last Xid " + d.Xid.Count()
	default:
		return Healthy, ""
	}
}

// gpuFindings takes the target's other findings.
func (h Host) gpuFindings(t *history.Target, others []Finding) []Finding {
	hasStopped := slices.ContainsFunc(others, func(f Finding) bool { return f.Severity == Critical })
	var faults, throttles []Finding
	for _, d := range h.gpus.Devices {
		if heldUntil, heldLately := d.HeldUntil[t.Name]; heldLately {
			if faults = append(faults, h.faultFinding(d, hasStopped)...); heldUntil.Equal(h.gpus.At) {
				throttles = append(throttles, h.throttleFinding(d, t)...)
			}
		}
	}
	return append(asOne(faults), asOne(throttles)...)
}

func (h Host) faultFinding(d *history.Device, engineHasStopped bool) []Finding {
	if fault, found := h.currentFault(d); found {
		return []Finding{{GPUFault, Critical, fmt.Sprintf("GPU %s %s.", d.Index, fault.evidence), fault.advice}}
	}
	// Whoever is on call comes after the fault. An Xid of unknown age is a lead if the engine on that GPU has stopped.
	if xid := int(d.Xid.Value); engineHasStopped && gpu.ClassifyXid(xid).Fault {
		fault := xidFault(xid)
		return []Finding{{GPUFault, Critical, fmt.Sprintf("GPU %s %s at an unknown time.", d.Index, fault.evidence),
			"See in the kernel's log when that was. If it was just now: " + fault.advice}}
	}
	return nil
}

func (h Host) throttleFinding(d *history.Device, t *history.Target) []Finding {
	const busy = 0.25
	reasons, underLoad := h.throttledBy(d), t.Latest().MostRunning().Value > 0 || d.Use[""].Utilization.Value >= busy
	if reasons == nil || !underLoad {
		return nil
	}
	evidence := fmt.Sprintf("GPU %s was slowed down (%s) for most of the last %s",
		d.Index, strings.Join(reasons, " and "), figure.Duration(h.gpus.At.Sub(d.Throttles[0].At)))
	if d.Temperature.Known {
		evidence += ", and is at " + d.Temperature.In("°C")
	}
	return []Finding{{GPUThrottled, Warning, evidence + ".", "Check the host's cooling and power supply, or move the model to another GPU."}}
}

// asOne joins the findings of one kind on several GPUs.
func asOne(findings []Finding) []Finding {
	for i := 1; i < len(findings); i++ {
		findings[0].Evidence += " " + findings[i].Evidence
	}
	return findings[:min(len(findings), 1)]
}
