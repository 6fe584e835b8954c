package cli

import (
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// explainGPUs reports false for a page that is no GPU source's.
func (e *explainer) explainGPUs(name string, read page.Page) (explained, bool) {
	mapped := e.Mappings.MapGPUs(mapping.GPUInput{Page: read, Prices: e.GPUOptions().Prices}, nil)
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
