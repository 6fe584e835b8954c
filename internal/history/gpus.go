package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// These are the defaults of the alerts, in mixin/config.libsonnet.
const (
	FaultRememberedFor = 30 * time.Minute
	// HolderRememberedFor is there because a fault often kills the engine that held the GPU.
	HolderRememberedFor = 10 * time.Minute
	GoneRememberedFor   = 2 * time.Hour
)

// mostGone bounds the GPUs that are remembered after they have vanished, for a source whose UUIDs keep changing.
const mostGone = 64

// GPUs is the history of the host's GPUs, up to the last time that their source answered. It is immutable.
type GPUs struct {
	At     time.Time
	Window time.Duration
	// Devices has the listed ones, and then those that are gone.
	Devices []*Device
	// AskedAt is the last scrape, even if it failed.
	AskedAt time.Time
	// Lost has the indexes of the GPUs on which a source that fails blames that, and LostSince is when it first did.
	Lost      []string
	LostSince time.Time
}

// IsDown reports whether the last scrape failed, so that the readings are out of date.
func (g GPUs) IsDown() bool { return g.AskedAt.After(g.At) }

// Device is one physical GPU.
type Device struct {
	gpu.Device
	GPUReading
	GoneSince time.Time
	// HeldUntil has when each holder was last seen.
	HeldUntil map[string]time.Time
	// Throttles has the latest scrapes.
	Throttles []Throttle
	// FaultAt is when the last hardware fault came. It was FaultXid or, if that is 0, an uncorrected memory error.
	FaultAt  time.Time
	FaultXid int
}

// Throttle has no reasons for a GPU that was not slowed down.
type Throttle struct {
	At      time.Time
	Reasons []string
}

func (t Throttle) time() time.Time { return t.At }

// GPUReading is a GPU at one scrape.
type GPUReading struct {
	// Use is by slice. That of the whole GPU has the empty name.
	Use                                         map[string]GPUUse
	Power, Temperature, Xid, ECCErrors, Healthy figure.Figure
	// throttledBy leaves out the power limit, at which a busy, healthy GPU runs.
	throttledBy []string
}

// GPUUse is what a GPU and its slices each have.
type GPUUse struct{ Utilization, MemoryUsed, MemoryTotal figure.Figure }

func (r *GPUReading) take(s sample.Sample) {
	slice, value := s.Series.Labels.Get(naming.SliceLabel), figure.Of(s.Value)
	use := r.Use[slice]
	switch s.Series.Family.Key {
	case mapping.GPUUtilization:
		use.Utilization = value
	case mapping.GPUMemoryUsed:
		use.MemoryUsed = value
	case mapping.GPUMemoryTotal:
		use.MemoryTotal = value
	case mapping.GPUPower:
		r.Power = value
	case mapping.GPUTemperature:
		r.Temperature = value
	case mapping.GPULastXid:
		r.Xid = value
	case mapping.GPUECCErrors:
		r.ECCErrors = value
	case mapping.GPUHealthy:
		r.Healthy = value
	case mapping.GPUThrottled:
		if reason := s.Series.Labels.Get(naming.ReasonLabel); s.Value > 0 && reason != "power" {
			r.throttledBy = append(r.throttledBy, reason)
		}
	}
	r.Use[slice] = use
}

// Failed returns the history after a scrape that failed. The devices stay, so that a fault in the meantime is noticed.
func (g GPUs) Failed(at time.Time, lost []string) GPUs {
	// What changed while nobody asked may be long over, so only the faults that were seen are kept.
	if at.Sub(g.AskedAt) > LongestGap {
		g.Devices = slices.DeleteFunc(slices.Clone(g.Devices), func(d *Device) bool { return !d.IsGone() && at.Sub(d.FaultAt) > FaultRememberedFor })
	}
	g.AskedAt, g.Lost, g.LostSince = at, lost, since(g.LostSince, at, lost != nil)
	return g
}

// With returns the history after a scrape that listed these GPUs, with their gpu_* samples.
func (g GPUs) With(at time.Time, window time.Duration, listed []gpu.Device, samples []sample.Sample) GPUs {
	readings := make(map[string]*GPUReading, len(listed))
	for _, device := range listed {
		readings[device.Index] = &GPUReading{Use: map[string]GPUUse{}}
	}
	for _, s := range samples {
		if reading := readings[s.Series.Labels.Get(naming.GPULabel)]; reading != nil {
			reading.take(s)
		}
	}
	earlier, unlisted := g.Failed(at, nil).Devices, map[string]*Device{}
	for _, d := range earlier {
		unlisted[identity(d.Device)] = d
	}
	g = GPUs{At: at, Window: window, AskedAt: at}
	for _, device := range listed {
		reading := *readings[device.Index]
		g.Devices = append(g.Devices, cmp.Or(unlisted[identity(device)], &Device{GPUReading: reading}).with(g, device, reading))
		delete(unlisted, identity(device))
	}
	for _, d := range earlier {
		if unlisted[identity(d.Device)] == d && len(g.Devices) < len(listed)+mostGone && at.Sub(cmp.Or(d.GoneSince, at)) <= GoneRememberedFor {
			g.Devices = append(g.Devices, d.gone(at))
		}
	}
	return g
}

// identity prefers the UUID, since the others' indexes can move up when a GPU goes.
func identity(device gpu.Device) string { return cmp.Or(device.UUID, device.Index) }

// IsGone reports whether the source has stopped listing the GPU.
func (d *Device) IsGone() bool { return !d.GoneSince.IsZero() }

func (d Device) gone(at time.Time) *Device {
	// These texts are a part of a page, which the history must not keep alive.
	d.Index, d.UUID, d.Model, d.Use = strings.Clone(d.Index), strings.Clone(d.UUID), strings.Clone(d.Model), nil
	d.GoneSince = since(d.GoneSince, at, true)
	return &d
}

func (d Device) with(g GPUs, listed gpu.Device, next GPUReading) *Device {
	switch xid := int(next.Xid.Value); {
	case next.Xid.Value != d.Xid.Value && gpu.ClassifyXid(xid).Fault:
		d.FaultAt, d.FaultXid = g.At, xid
	case d.ECCErrors.Known && next.ECCErrors.Value > d.ECCErrors.Value:
		d.FaultAt, d.FaultXid = g.At, 0
	}
	if !next.Xid.Known {
		next.Xid = d.Xid // Or its return would look like a new error.
	}
	heldUntil := map[string]time.Time{}
	for name, until := range d.HeldUntil {
		if g.At.Sub(until) <= HolderRememberedFor {
			heldUntil[name] = until
		}
	}
	for _, holder := range listed.Holders {
		heldUntil[holder.Name] = g.At
	}
	if isProvisional(d.Throttles, closest) {
		d.Throttles = d.Throttles[:len(d.Throttles)-1]
	}
	d.Throttles = withLook(d.Throttles, Throttle{g.At, next.throttledBy}, g.Window)
	d.Device, d.GPUReading, d.GoneSince, d.HeldUntil = listed, next, time.Time{}, heldUntil
	return &d
}

// Memory estimates the bytes that the history takes.
func (g GPUs) Memory() int64 {
	const perDevice = 2000
	return perDevice * int64(len(g.Devices))
}
