package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// These are the defaults of the alerts, in mixin/config.libsonnet.
const (
	faultShownFor = 30 * time.Minute
	// holderRememberedFor is there because a fault often kills the engine that held the GPU.
	holderRememberedFor = 10 * time.Minute
	throttledRatio      = 0.5
)

// gpuWindow is what is remembered of the host's GPUs.
type gpuWindow struct {
	window time.Duration
	url    string
	now    time.Time
	// devices outlast a failure of the source, so that a fault in the meantime is noticed.
	devices []*device
	up      bool
}

// device is one physical GPU.
type device struct {
	collector.GPUDevice
	gpuReading
	goneSince time.Time
	// heldUntil has when each holder was last seen.
	heldUntil map[string]time.Time
	// throttles has the window's scrapes.
	throttles []throttle
	// fault is the last one that came while we watched.
	fault   gpuFault
	faultAt time.Time
}

// throttle has no reasons for a GPU that was not slowed down.
type throttle struct {
	at      time.Time
	reasons []string
}

type gpuFault struct{ condition, evidence, advice string }

// gpuReading is a GPU at one scrape.
type gpuReading struct {
	// use is by slice. That of the whole GPU has the empty name.
	use                                         map[string]gpuUse
	power, temperature, xid, eccErrors, healthy Figure
	// throttledBy leaves out the power limit, at which a busy, healthy GPU runs.
	throttledBy []string
}

type gpuUse struct{ utilization, memoryUsed, memoryTotal Figure }

func (r *gpuReading) take(s sample.Sample) {
	slice := s.Series.Labels.Get(naming.SliceLabel)
	use := r.use[slice]
	figures := map[string]*Figure{
		mapping.GPUUtilization: &use.utilization, mapping.GPUMemoryUsed: &use.memoryUsed, mapping.GPUMemoryTotal: &use.memoryTotal,
		mapping.GPUPower: &r.power, mapping.GPUTemperature: &r.temperature,
		mapping.GPULastXid: &r.xid, mapping.GPUECCErrors: &r.eccErrors, mapping.GPUHealthy: &r.healthy,
	}
	key, reason := s.Series.Family.Key, s.Series.Labels.Get(naming.ReasonLabel)
	if figure := figures[key]; figure != nil {
		*figure = known(s.Value)
	} else if key == mapping.GPUThrottled && s.Value > 0 && reason != "power" {
		r.throttledBy = append(r.throttledBy, reason)
	}
	r.use[slice] = use
}

// add takes nil if there is no GPU source.
func (w *gpuWindow) add(status *collector.GPUStatus) {
	if status == nil || status.URL != w.url {
		*w = gpuWindow{window: w.window}
	}
	if w.up = status != nil && status.State == collector.Up; status == nil {
		return
	}
	w.url = status.URL
	at := AnsweredAt(status.LastScrape, status.Seconds)
	if !w.up || !at.After(w.now) {
		return
	}
	w.now = at

	for _, d := range w.devices {
		d.goneSince = since(d.goneSince, at, true)
	}
	for _, listed := range status.Devices {
		reading := gpuReading{use: map[string]gpuUse{}}
		for _, s := range status.Readings {
			if s.Series.Labels.Get(naming.GPULabel) == listed.Index {
				reading.take(s)
			}
		}
		// The others' indexes can move up when a GPU goes.
		i := slices.IndexFunc(w.devices, func(d *device) bool { return cmp.Or(d.UUID, d.Index) == cmp.Or(listed.UUID, listed.Index) })
		if i < 0 {
			i, w.devices = len(w.devices), append(w.devices, &device{gpuReading: reading, heldUntil: map[string]time.Time{}})
		}
		d := w.devices[i]
		d.add(at, listed, reading)
		d.throttles = trim(append(d.throttles, throttle{at, reading.throttledBy}), w.window, func(t *throttle) time.Time { return t.at })
	}
	w.devices = slices.DeleteFunc(w.devices, func(d *device) bool { return d.isGone() && at.Sub(d.goneSince) > faultShownFor })
}

func (d *device) isGone() bool { return !d.goneSince.IsZero() }

func (d *device) add(at time.Time, listed collector.GPUDevice, next gpuReading) {
	switch xid := int(next.xid.Value); {
	case next.xid.Value != d.xid.Value && gpu.ClassifyXid(xid).Fault:
		d.fault, d.faultAt = xidFault(xid), at
	case d.eccErrors.Known && next.eccErrors.Value > d.eccErrors.Value:
		const advice = "Drain the GPU and reset it. Replace it if the error returns."
		d.fault, d.faultAt = gpuFault{"ECC error", "had an uncorrected memory error", advice}, at
	}
	if !next.xid.Known {
		next.xid = d.xid // Or its return would look like a new error.
	}
	d.GPUDevice, d.gpuReading, d.goneSince = listed, next, time.Time{}
	for _, holder := range listed.Holders {
		d.heldUntil[holder.Name] = at
	}
	maps.DeleteFunc(d.heldUntil, func(_ string, until time.Time) bool { return at.Sub(until) > holderRememberedFor })
}

func xidFault(xid int) gpuFault {
	class := gpu.ClassifyXid(xid)
	return gpuFault{fmt.Sprint("Xid ", xid), fmt.Sprintf("reported Xid %d (%s)", xid, class.Name), class.Advice}
}

// currentFault leaves out an Xid that was there before we watched, since the code stays after a recovery.
func (w *gpuWindow) currentFault(d *device) (fault gpuFault, found bool) {
	switch {
	case d.isGone():
		return gpuFault{"gone", "vanished from the GPU source " + Duration(w.now.Sub(d.goneSince)) + " ago",
			"Look in the kernel's log for an Xid. A GPU that fell off the bus needs a reboot."}, true
	case !d.faultAt.IsZero() && w.now.Sub(d.faultAt) < faultShownFor:
		fault = d.fault
		fault.evidence += " " + Duration(w.now.Sub(d.faultAt)) + " ago"
		return fault, true
	case d.healthy.isZero():
		return gpuFault{"unhealthy", "is unhealthy, says the GPU source", "Drain the GPU, and look in the kernel's log for the cause."}, true
	default:
		return gpuFault{}, false
	}
}

// throttledBy returns the reasons for which the GPU was slowed down, if it was for most of a whole window.
func (w *gpuWindow) throttledBy(d *device) (reasons []string) {
	var throttled float64
	for _, t := range d.throttles {
		if len(t.reasons) > 0 {
			throttled++
			reasons = t.reasons
		}
	}
	if throttled <= throttledRatio*float64(len(d.throttles)) || w.now.Sub(d.throttles[0].at) < shortestSpan(w.window) {
		return nil
	}
	return reasons
}

// describe takes the name of a slice, or none for the whole GPU.
func (w *gpuWindow) describe(d *device, slice string) GPU {
	g := GPU{Index: d.Index, UUID: d.UUID, Model: d.Model, Slice: slice, Health: Healthy}
	for _, holder := range d.Holders {
		if !slices.Contains(g.Holders, holder.Name) {
			g.Holders = append(g.Holders, holder.Name)
		}
	}
	switch fault, faulty := w.currentFault(d); {
	case faulty:
		g.Health, g.Condition = Critical, fault.condition
	case w.throttledBy(d) != nil:
		g.Health, g.Condition = Warning, "throttled"
	case d.xid.Value > 0:
		g.Condition = "last Xid " + d.xid.Count()
	}
	if d.isGone() {
		return g
	}
	g.Utilization, g.Power, g.Temperature = d.use[slice].utilization, d.power, d.temperature
	// A source gives the memory of the whole GPU or of its slices, and never both.
	for name, use := range d.use {
		if slice == "" || slice == name {
			g.MemoryUsed, g.MemoryTotal = g.MemoryUsed.plus(use.memoryUsed), g.MemoryTotal.plus(use.memoryTotal)
		}
	}
	return g
}

func (w *gpuWindow) listed() []*device {
	if !w.up {
		return nil
	}
	return w.devices
}

func (w *gpuWindow) all() (gpus []GPU) {
	for _, d := range w.listed() {
		gpus = append(gpus, w.describe(d, ""))
	}
	return gpus
}

// addTo gives a target its GPUs and their findings.
func (w *gpuWindow) addTo(t *Target) {
	var faults, throttles []Finding
	for _, d := range w.listed() {
		held := len(t.GPUs)
		for _, holder := range d.Holders {
			if holder.Name == t.Name {
				g := w.describe(d, holder.Slice)
				g.Share = known(holder.Share)
				t.GPUs = append(t.GPUs, g)
			}
		}
		if _, heldLately := d.heldUntil[t.Name]; heldLately {
			faults = append(faults, w.faultFinding(d, t)...)
		}
		if len(t.GPUs) > held {
			throttles = append(throttles, w.throttleFinding(d, t)...)
		}
	}
	t.Findings = append(append(t.Findings, asOne(faults)...), asOne(throttles)...)
}

func (w *gpuWindow) faultFinding(d *device, t *Target) []Finding {
	if fault, found := w.currentFault(d); found {
		return []Finding{{GPUFault, Critical, fmt.Sprintf("GPU %s %s.", d.Index, fault.evidence), fault.advice}}
	}
	// Whoever is on call comes after the fault. An Xid of unknown age is a lead if the engine on that GPU has stopped.
	stopped := slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Severity == Critical })
	if xid := int(d.xid.Value); stopped && gpu.ClassifyXid(xid).Fault {
		fault := xidFault(xid)
		return []Finding{{GPUFault, Critical, fmt.Sprintf("GPU %s %s at an unknown time.", d.Index, fault.evidence),
			"See in the kernel's log when that was. If it was just now: " + fault.advice}}
	}
	return nil
}

func (w *gpuWindow) throttleFinding(d *device, t *Target) []Finding {
	const busy = 0.25
	reasons, underLoad := w.throttledBy(d), t.Running.Value > 0 || d.use[""].utilization.Value >= busy
	if d.isGone() || reasons == nil || !underLoad {
		return nil
	}
	evidence := fmt.Sprintf("GPU %s was slowed down (%s) for most of the last %s",
		d.Index, strings.Join(reasons, " and "), Duration(w.now.Sub(d.throttles[0].at)))
	if d.temperature.Known {
		evidence += ", and is at " + d.temperature.In("°C")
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

// gpuSource tells of the GPU source as a module would.
func gpuSource(status *collector.GPUStatus) module.Status {
	source := module.Status{Name: "gpus", State: module.OK}
	name := cmp.Or(status.URL, gpu.SMIProgram)
	switch status.State {
	case collector.Pending:
		source.State, source.Summary = module.Waiting, name+" has not answered yet."
	case collector.Down:
		source.State, source.Summary = module.Failing, "There are no GPU readings from "+name+"."
		source.Error = fmt.Sprintf("%s: %s. %s", name, strings.TrimSuffix(status.Error, "."), status.Advice)
	default:
		source.Summary = fmt.Sprintf("%s from %s.", Plural(float64(len(status.Devices)), "GPU"), name)
	}
	for _, warning := range status.Warnings {
		source.Warnings = append(source.Warnings, module.Note{Name: "gpus", Reason: warning})
	}
	return source
}
