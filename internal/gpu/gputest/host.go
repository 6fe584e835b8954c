// Package gputest makes up hosts with every way of sharing a GPU, for property tests.
package gputest

import (
	"fmt"
	"math/rand/v2"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
)

// Host is a GPU exporter's page, and holders that claim its GPUs with no regard for each other.
type Host struct {
	Page string
	// Watts is what its physical GPUs truly draw.
	Watts   float64
	Holders []collector.Target

	random *rand.Rand
	name   string
	// gpuNames are all that a holder could call a GPU or a slice.
	gpuNames []string
}

const pods = 4

// NewHost is the same for the same seed.
func NewHost(seed uint64) *Host {
	h := &Host{random: rand.New(rand.NewPCG(seed, 15)), name: fmt.Sprint("host", seed), gpuNames: []string{"all", "99"}}
	addGPU := h.addNVIDIA
	if h.random.IntN(4) == 0 {
		addGPU = h.addAMD
	}
	// The UUIDs are real, zeroed or left out.
	uuids := h.pick("real", "real", "GPU-0000", "")
	for index := range 1 + h.random.IntN(8) {
		watts := float64(50 + h.random.IntN(650))
		h.Watts += watts
		uuid := uuids
		if uuids == "real" {
			uuid = fmt.Sprintf("GPU-%x-%d", seed+1, index)
		}
		addGPU(index, uuid, watts)
	}
	for i := range h.random.IntN(7) {
		h.addHolder(i)
	}
	return h
}

func (h *Host) pick(choices ...string) string { return choices[h.random.IntN(len(choices))] }

// podLabels name one of the host's pods, or none.
func (h *Host) podLabels() string {
	return h.pick("", fmt.Sprintf(`,namespace=%q,pod="p%d"`, h.name, h.random.IntN(pods)))
}

func (h *Host) addNVIDIA(index int, uuid string, watts float64) {
	h.gpuNames = append(h.gpuNames, fmt.Sprint(index), uuid)
	labels := fmt.Sprintf(`gpu="%d",UUID=%q,Hostname=%q,modelName=%q`, index, uuid, h.name, h.pick("NVIDIA H100", "NVIDIA A30"))
	hasSlices := h.random.IntN(3) == 0
	for row := range 1 + h.random.IntN(4) {
		more := fmt.Sprintf(`,vgpu="%d"`, row)
		if hasSlices {
			h.gpuNames = append(h.gpuNames, fmt.Sprintf("%d/%d", index, row))
			more = fmt.Sprintf(`,GPU_I_ID="%d",GPU_I_PROFILE=%q`, row, h.pick("1g.10gb", "2g.20gb", "3g.40gb", "7g.80gb", "odd"))
		}
		h.Page += fmt.Sprintf("DCGM_FI_DEV_POWER_USAGE{%s%s%s} %v\n", labels, more, h.podLabels(), watts)
	}
}

func (h *Host) addAMD(card int, _ string, watts float64) {
	const mostPartitions = 4
	for partition := range 1 + h.random.IntN(mostPartitions) {
		index := card*mostPartitions + partition
		h.gpuNames = append(h.gpuNames, fmt.Sprint(index))
		h.Page += fmt.Sprintf(`gpu_power_usage{gpu_id="%d",gpu_partition_id="%d",serial_number="s%d",hostname=%q,kfd_process_id="%d"%s} %v`+"\n",
			index, partition, card, h.name, h.pid(), h.podLabels(), watts)
		watts = 0
	}
}

// pid is above any that Linux gives, so that no real process is taken for its parent.
func (h *Host) pid() int { return 1<<23 + h.random.IntN(5) }

func (h *Host) addHolder(number int) {
	holder := collector.Target{Name: fmt.Sprint(h.name, "-", number), HolderOnly: true, Labels: model.LabelSet{}}
	if name := h.pick("", "chat", "code", "code"); name != "" {
		holder.Labels["model_name"] = model.LabelValue(name)
	}
	someGPUs := []string{h.pick(h.gpuNames...), h.pick(h.gpuNames...)}
	for range 2 {
		switch h.random.IntN(5) {
		case 0:
			holder.GPUs.Configured = someGPUs
		case 1:
			holder.Labels["namespace"], holder.Labels["pod"] = model.LabelValue(h.name), model.LabelValue(fmt.Sprint("p", h.random.IntN(pods)))
		case 2:
			holder.GPUs.Assigned = []collector.AssignedGPU{{UUID: someGPUs[0]}}
		case 3:
			holder.GPUs.PIDs = []int{h.pid()}
		default:
			holder.GPUs.DeviceIDs = someGPUs
		}
	}
	h.Holders = append(h.Holders, holder)
}
