package enginesim

import (
	"fmt"
	"net/http"
	"sync"
	"time"
)

// The simulated host's GPUs are all of one kind.
const (
	GPUCount = 8
	gpuModel = "Simulated H100 80GB"
	// GPUPrice is for an hour of one.
	GPUPrice = 2.5
)

// fleetGPUs are the indexes of the GPUs that each engine of the Fleet holds. Two are left free.
var fleetGPUs = map[string][]int{
	"simulated-vllm-old": {0}, IncidentEngine: {1, 2}, "simulated-sglang-tp2": {3, 4}, "simulated-tgi": {5},
}

func gpuUUID(index int) string { return fmt.Sprintf("GPU-51a1a7ed-0000-4000-8000-%012d", index) }

// GPUsOf lists the UUIDs of the GPUs that an engine of the Fleet holds. An index could be taken for a real GPU's.
func GPUsOf(engine string) (uuids []string) {
	for _, index := range fleetGPUs[engine] {
		uuids = append(uuids, gpuUUID(index))
	}
	return uuids
}

// GPUs is an http.Handler with dcgm-exporter's page. Each GPU works as hard as the engine that holds it.
type GPUs struct {
	mu     sync.Mutex
	gpus   [GPUCount]gpu
	readAt time.Time
}

type gpu struct {
	// engine is nil for a free GPU.
	engine *Engine
	// first is set for the first of an engine's GPUs, which is the one that a fault befalls.
	first bool
	// load is from 0 to 1.
	load, joules float64
	faultyFor    time.Duration
}

// NewGPUs gives the engines of a Fleet their GPUs.
func NewGPUs(fleet map[string]*Engine) *GPUs {
	host := &GPUs{readAt: time.Now().Add(-warmUp)}
	for name, engine := range fleet {
		for i, index := range fleetGPUs[name] {
			host.gpus[index] = gpu{engine: engine, first: i == 0}
		}
	}
	return host
}

// gpuState tells how hard the engine works, and for how long it has had a faulty GPU.
func (e *Engine) gpuState() (load float64, faultyFor time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance()
	for _, s := range e.shards {
		if !e.trouble.Stalled {
			load += s.totals[running] / MaxRunning / float64(len(e.shards))
		}
	}
	if e.trouble.GPUFault {
		faultyFor = e.now().Sub(e.troubleSince) + time.Second
	}
	return load, faultyFor
}

func (g *gpu) watts() float64 { return 75 + 250*g.utilization() + 330*g.load }

// utilization is near 1 with a few requests already, as it is on a real GPU.
func (g *gpu) utilization() float64 { return min(4*g.load, 0.98) }

func (g *gpu) usedMiB() float64 {
	if g.engine == nil {
		return 0
	}
	return 73_400
}

func (g *gpu) ifFaulty(value float64) float64 {
	if g.faultyFor > 0 {
		return value
	}
	return 0
}

type dcgmField struct {
	name, kind string
	value      func(*gpu) float64
}

func fixedField(name, kind string, value float64) dcgmField {
	return dcgmField{name, kind, func(*gpu) float64 { return value }}
}

// dcgmFields are those of dcgm-exporter's default list, its power limit, and the three that docs/gpus.md advises adding.
var dcgmFields = []dcgmField{
	fixedField("FI_DEV_SM_CLOCK", "gauge", 1980),
	fixedField("FI_DEV_MEM_CLOCK", "gauge", 2619),
	{"FI_DEV_MEMORY_TEMP", "gauge", func(g *gpu) float64 { return float64(int(34 + g.watts()/15)) }},
	{"FI_DEV_GPU_TEMP", "gauge", func(g *gpu) float64 { return float64(int(26 + g.watts()/15)) }},
	{"FI_DEV_POWER_USAGE", "gauge", (*gpu).watts},
	fixedField("FI_DEV_POWER_MGMT_LIMIT", "gauge", 700),
	{"FI_DEV_TOTAL_ENERGY_CONSUMPTION", "counter", func(g *gpu) float64 { return float64(int64(1000 * g.joules)) }},
	fixedField("FI_DEV_PCIE_REPLAY_COUNTER", "counter", 0),
	{"FI_DEV_GPU_UTIL", "gauge", func(g *gpu) float64 { return float64(int(100 * g.utilization())) }},
	{"FI_DEV_MEM_COPY_UTIL", "gauge", func(g *gpu) float64 { return float64(int(60 * g.utilization())) }},
	fixedField("FI_DEV_ENC_UTIL", "gauge", 0),
	fixedField("FI_DEV_DEC_UTIL", "gauge", 0),
	fixedField("FI_DEV_CLOCK_THROTTLE_REASONS", "gauge", 0),
	{"FI_DEV_XID_ERRORS", "gauge", func(g *gpu) float64 { return g.ifFaulty(48) }},
	{"FI_DEV_FB_FREE", "gauge", func(g *gpu) float64 { return 81_080 - g.usedMiB() }},
	{"FI_DEV_FB_USED", "gauge", (*gpu).usedMiB},
	fixedField("FI_DEV_FB_RESERVED", "gauge", 479),
	{"FI_DEV_ECC_DBE_VOL_TOTAL", "counter", func(g *gpu) float64 { return float64(g.faultyFor / time.Second) }},
	{"FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "counter", func(g *gpu) float64 { return g.ifFaulty(8) }},
	fixedField("FI_DEV_CORRECTABLE_REMAPPED_ROWS", "counter", 0),
	{"FI_DEV_ROW_REMAP_FAILURE", "gauge", func(g *gpu) float64 { return g.ifFaulty(1) }},
	fixedField("FI_DEV_NVLINK_BANDWIDTH_TOTAL", "counter", 0),
	fixedField("FI_DEV_VGPU_LICENSE_STATUS", "gauge", 0),
	{"EXP_GPU_HEALTH_STATUS", "gauge", func(g *gpu) float64 { return g.ifFaulty(20) }},
	{"FI_PROF_GR_ENGINE_ACTIVE", "gauge", (*gpu).utilization},
	{"FI_PROF_PIPE_TENSOR_ACTIVE", "gauge", func(g *gpu) float64 { return 0.4 * g.load }},
	{"FI_PROF_DRAM_ACTIVE", "gauge", func(g *gpu) float64 { return 0.5 * g.utilization() }},
	{"FI_PROF_PCIE_TX_BYTES", "gauge", func(g *gpu) float64 { return float64(int(3e7 * g.load)) }},
	{"FI_PROF_PCIE_RX_BYTES", "gauge", func(g *gpu) float64 { return float64(int(9e7 * g.load)) }},
}

func dcgmLabels(index int) string {
	return join(
		label("gpu", fmt.Sprint(index)), label("UUID", gpuUUID(index)), label("pci_bus_id", fmt.Sprintf("00000000:%d0:00.0", index+1)),
		label("device", fmt.Sprint("nvidia", index)), label("modelName", gpuModel), label("Hostname", "simulated"),
		label("DCGM_FI_DRIVER_VERSION", "580.105.08"))
}

// Page returns the readings as they are now.
func (h *GPUs) Page() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	seconds := time.Since(h.readAt).Seconds()
	h.readAt = time.Now()
	for i := range h.gpus {
		g := &h.gpus[i]
		if g.engine != nil {
			g.load, g.faultyFor = g.engine.gpuState()
		}
		if !g.first {
			g.faultyFor = 0
		}
		g.joules += g.watts() * seconds
	}

	var labels [GPUCount]string
	for i := range labels {
		labels[i] = dcgmLabels(i)
	}
	var p page
	for _, field := range dcgmFields {
		p.header("DCGM_"+field.name, field.kind)
		for i := range h.gpus {
			p.text = fmt.Appendf(p.text, "DCGM_%s{%s} %f\n", field.name, labels[i], field.value(&h.gpus[i]))
		}
	}
	return p.text
}

func (h *GPUs) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(h.Page())
}
