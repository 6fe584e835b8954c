package bugreport

import (
	"fmt"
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

// pageText writes an engine's page without its help, which is free text. It also says what else was left out to make it fit.
func (r *redactor) pageText(read page.Page) (text, leftOut string) {
	families := output.Raw([]page.Labelled{{Page: read}}, false)
	write := func(withBuckets bool) (text string, tooLong int) {
		var all strings.Builder
		for _, family := range families {
			if next := r.familyText(family, withBuckets); all.Len()+len(next) <= longestPage {
				all.WriteString(next)
			} else {
				tooLong++
			}
		}
		return all.String(), tooLong
	}
	if text, tooLong := write(true); tooLong == 0 {
		return text, "help texts"
	}
	text, tooLong := write(false)
	if tooLong == 0 {
		return text, "help texts and buckets"
	}
	return text, fmt.Sprintf("help texts, buckets, and %d of the families, which were too long", tooLong)
}

func (r *redactor) familyText(family output.Family, withBuckets bool) string {
	var samples []sample.Sample
	for s := range family.Samples {
		labels := slices.Clone(s.Series.Labels.Labels)
		for i, label := range labels {
			labels[i].Value = r.labelValue(label.Name, label.Value)
		}
		s.Series = &sample.Series{Family: s.Series.Family, Labels: sample.NewLabels(labels), Bounds: s.Series.Bounds}
		if !withBuckets {
			s.Series.Bounds, s.Points = nil, nil
		}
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
