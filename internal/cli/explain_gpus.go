package cli

import (
	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// explainGPUs reports false for a page that is no GPU source's.
func (e *explainer) explainGPUs(name string, read page.Page) (explained, bool) {
	in := collector.GPUOptions{GPUs: e.files.GPUOptions().GPUs}.Input()
	in.Page = read
	mapped := e.mappings.MapGPUs(in, nil)
	if mapped.Runtime == nil {
		return explained{}, false
	}
	report := explain.Report{Source: name, GPUSource: mapped.Runtime.Name, Explanation: mapped.Explain()}
	if err := mapped.GPUError(); err != nil {
		report.Notes = append([]string{"None of this would be served, because " + err.Error() + "."}, report.Notes...)
		return explained{Report: report}, true
	}
	return explained{report, mapped.Samples}, true
}
