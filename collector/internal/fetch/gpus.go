package fetch

import (
	"context"
	"errors"
	"os/exec"

	"github.com/inference-exporter/inference_exporter/internal/gpu"
)

var gpuExporterAdvice = [Reasons]string{
	Connect:  "Check that the GPU exporter is running, and listens at gpus.url with this scheme. Its CA goes in gpus.http_client.",
	Timeout:  "The GPU exporter hangs, which a broken GPU can cause; see the kernel's log. If it is only slow, raise scrape.timeout.",
	Auth:     "Give the GPU exporter's credentials in gpus.http_client, in a file that can be read.",
	Status:   "Check the path in gpus.url, and see the GPU exporter's log.",
	Parse:    "Check that gpus.url leads to a GPU exporter's metrics.",
	TooLarge: "Check that gpus.url leads to a GPU exporter that reports only this host, or raise the limit.",
}

// OfGPUExporter replaces a failure's advice, which speaks of an engine. Nil stays nil.
func OfGPUExporter(f *Failure) *Failure {
	if f != nil {
		f.Advice = gpuExporterAdvice[f.Reason]
	}
	return f
}

// OfSMI is the failure of a run of nvidia-smi.
func OfSMI(err error) *Failure {
	const hangAdvice = "A broken GPU can hang the driver; look for Xid errors in the kernel's log."
	_, notStarted := errors.AsType[*exec.Error](err)
	switch {
	case notStarted:
		return &Failure{Reason: Connect, Cause: err.Error(),
			Advice: "Put nvidia-smi on the exporter's PATH. In a container, point gpus.url at a GPU exporter instead."}
	case errors.Is(err, gpu.ErrStillRunning):
		return &Failure{Reason: Timeout, Cause: err.Error(), Advice: hangAdvice + " The exporter does not run nvidia-smi again until the hung process ends."}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return &Failure{Reason: Timeout, Cause: "nvidia-smi did not end before the deadline",
			Advice: hangAdvice + " If nvidia-smi is only slow, turn on persistence mode or raise scrape.timeout."}
	default:
		return &Failure{Reason: Status, Cause: "nvidia-smi: " + err.Error(),
			Advice: "Run nvidia-smi as the exporter's user, and check that the driver is loaded and /dev/nvidia* can be opened."}
	}
}
