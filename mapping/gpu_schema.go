package mapping

import (
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// GPU sources are the runtimes of a second Set, inside the one that users hold. They are detected, planned and explained
// as engines are, but they fill other families, and their rows are told apart by GPU and not by model.

// The keys of the GPU families that have a meaning to the code.
const (
	GPUInfo        = "gpu_info"
	GPUPrice       = "gpu_price_per_hour"
	GPUUtilization = "gpu_utilization_ratio"
	GPUMemoryUsed  = "gpu_memory_used_bytes"
	GPUMemoryTotal = "gpu_memory_total_bytes"
	GPUPower       = "gpu_power_watts"
	GPUTemperature = "gpu_temperature_celsius"
	GPUThrottled   = "gpu_throttled"
	GPUECCErrors   = "gpu_ecc_uncorrected_errors"
	GPULastXid     = "gpu_last_xid"
	GPUHealthy     = "gpu_healthy"
	GPUShare       = "instance_gpu_share_ratio"
)

// whyNotConfigured explains the absence of the GPU families that no page can fill.
var whyNotConfigured = map[string]string{
	GPUPrice: "it needs a pattern in gpus.price_per_hour that fits the GPU's model",
	GPUShare: "a running exporter serves it for each target that holds a GPU",
}

// gpuScope says what a family describes on a GPU that is cut into slices.
type gpuScope int

const (
	// notRead is for the families that no rule fills.
	notRead gpuScope = iota
	// wholeGPU takes the rows of slices for copies of the GPU's reading.
	wholeGPU
	// gpuAndSlices serves each row for what it names.
	gpuAndSlices
	// gpuElseSlices is for amounts, which a sum over both would count twice.
	gpuElseSlices
)

// newGPUFamilies returns families of their own for each Set, which names them.
func newGPUFamilies() []*family {
	zero, one := new(0.0), new(1.0)
	gauge := func(key string, scope gpuScope, minimum, maximum *float64, help string) *family {
		return &family{key: key, kind: page.Gauge, scope: scope, minimum: minimum, maximum: maximum, help: help}
	}
	ratio := func(key, help string) *family { return gauge(key, gpuAndSlices, zero, one, help) }
	// A running GPU is never at 0 W or 0 degrees. Sources say that, or a huge code, for a sensor that they cannot read.
	aboveZero, hottest, mostWatts, mostBytes := new(0.001), new(200.0), new(10_000.0), new(float64(1<<43))
	return []*family{
		gauge(GPUInfo, notRead, nil, nil, "A GPU or a slice of a GPU. The labels give its vendor, gpu_model, host, source and slice_profile."),
		gauge(GPUPrice, notRead, nil, nil, "What an hour of the whole GPU costs, from gpus.price_per_hour."),
		ratio(GPUUtilization, "Share of time in which a kernel ran. It does not show how much capacity is left."),
		ratio("gpu_sm_active_ratio", "Share of time in which the multiprocessors had work."),
		ratio("gpu_tensor_active_ratio", "Share of time in which the tensor cores had work."),
		ratio("gpu_memory_busy_ratio", "Share of time in which memory was read or written."),
		ratio("gpu_memory_bandwidth_ratio", "Share of the memory bandwidth in use."),
		gauge(GPUMemoryUsed, gpuElseSlices, zero, mostBytes, "GPU memory in use. It is given for each slice only if the source has no value for the whole GPU."),
		gauge(GPUMemoryTotal, gpuElseSlices, one, mostBytes, "Total GPU memory. It is given for each slice only if the source has no value for the whole GPU."),
		gauge(GPUPower, wholeGPU, aboveZero, mostWatts, "Power that the whole GPU draws."),
		gauge("gpu_power_limit_watts", wholeGPU, one, mostWatts, "The most power that the GPU may draw."),
		{key: "gpu_energy_joules", kind: page.Counter, scope: wholeGPU, minimum: aboveZero, help: "Energy that the whole GPU has used, by its own counter."},
		gauge(GPUTemperature, wholeGPU, aboveZero, hottest, "The GPU's temperature."),
		{
			key: GPUThrottled, kind: page.Gauge, scope: wholeGPU, labels: []string{naming.ReasonLabel},
			help: "Whether the GPU is slowed down for this reason: power, thermal or hardware.",
		},
		{key: GPUECCErrors, kind: page.Counter, scope: wholeGPU, help: "Uncorrected memory errors since the driver was loaded."},
		gauge(GPULastXid, wholeGPU, zero, nil, "The code of the driver's last Xid error, or 0 if there was none. The code stays after the GPU recovers."),
		gauge(GPUHealthy, wholeGPU, zero, one, "1 if the GPU passes the source's health check, and 0 if the source reports a fault."),
		gauge(GPUShare, notRead, nil, nil, "The part of a physical GPU that an instance holds. The shares of one GPU add up to at most 1."),
	}
}

func newGPUSet(options Options) *Set {
	gpus := &Set{options: options, families: newGPUFamilies(), familyByKey: map[string]*family{}}
	for _, f := range gpus.families {
		gpus.familyByKey[f.key] = f
	}
	return gpus
}

// GPUShareFamily is the family that joins instances to their GPUs, which no page fills. It is nil if a user's family took its name.
func (s *Set) GPUShareFamily() *sample.Family {
	if s.gpus.familyByKey[GPUShare] == nil {
		return nil
	}
	return s.gpus.familyByKey[GPUShare].served
}
