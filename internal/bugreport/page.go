package bugreport

import (
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

const (
	// longestPage leaves room for the rest within the 65,536 characters of an issue on GitHub.
	longestPage = 44_000
	// mostSeries is more than could fit, so that no time is spent on the rest of a huge family.
	mostSeries = longestPage / 10
)

// pageText writes an engine's page without its help, which is free text. If not all families fit, histograms are left out first.
func (r *redactor) pageText(read page.Page) (text string, leftOut int) {
	var scalars, distributions output.Page
	for _, family := range output.Raw([]page.Labelled{{Page: read}}, true) {
		if family.Type.IsScalar() {
			scalars = append(scalars, family)
		} else {
			distributions = append(distributions, family)
		}
	}
	var all strings.Builder
	for _, family := range slices.Concat(scalars, distributions) {
		if next := r.familyText(family); all.Len()+len(next) <= longestPage {
			all.WriteString(next)
		} else {
			leftOut++
		}
	}
	return all.String(), leftOut
}

func (r *redactor) familyText(family output.Family) string {
	var samples []sample.Sample
	for s := range family.Samples {
		labels := slices.Clone(s.Series.Labels.Labels)
		for i, label := range labels {
			labels[i].Value = r.labelValue(label.Name, label.Value)
		}
		s.Series = new(*s.Series)
		s.Series.Labels = sample.NewLabels(labels)
		if samples = append(samples, s); len(samples) == mostSeries {
			break
		}
	}
	var text strings.Builder
	family.Samples = slices.Values(samples)
	_ = output.Page{family}.Write(&text, output.Text) // A Builder takes all.
	_, withoutHelp, _ := strings.Cut(text.String(), "\n")
	return withoutHelp
}
