package page_test

import (
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func build(t *testing.T, previous *page.Shape, model string, value float64) page.Page {
	var builder page.Builder
	builder.Add("size_bytes", page.Labels{}.With("model", model), value)
	builder.Add("loaded", nil, 1)
	built, err := builder.Page(previous)
	testbed.Must(t, err)
	return built
}

func TestABuiltPageKeepsTextAndReusesItsShape(t *testing.T) {
	const awkward = "a\"} 9\nforged \\ 1"
	first := build(t, nil, awkward, 1<<53)
	size := first.Families[0].Series[0]
	if len(first.Families) != 2 || size.Labels().Get("model") != awkward || first.Values[size.Value] != 1<<53 {
		t.Errorf("got %s", describe(first))
	}
	if next := build(t, first.Shape, awkward, 0.5); next.Shape != first.Shape || next.Values[size.Value] != 0.5 {
		t.Errorf("with a new value: got %s", describe(next))
	}
	if other := build(t, first.Shape, "other", 0.5); other.Shape == first.Shape {
		t.Error("another model has the same shape")
	}
}

func TestAJoinedShapeFindsTheValuesOfBothPages(t *testing.T) {
	first := build(t, nil, "m", 7)
	second, err := page.Read([]byte("h_bucket{le=\"1\"} 2\nh_bucket{le=\"+Inf\"} 3\nh_sum 4\nh_count 3\ng 5\n"), nil, 10)
	testbed.Must(t, err)
	joined := page.Page{Shape: page.Join(first.Shape, second.Shape), Values: append(first.Values, second.Values...)}
	histogram, gauge := joined.Families[2].Series[0], joined.Families[3].Series[0]
	got := [...]float64{joined.Values[histogram.Points[0].Slot], joined.Values[histogram.Value], joined.Values[histogram.Count], joined.Values[gauge.Value]}
	if got != [...]float64{2, 4, 3, 5} {
		t.Errorf("got %v", got)
	}
	if empty, err := page.Read(nil, joined.Shape, 10); err != nil || len(empty.Families) != 0 {
		t.Errorf("an empty reply was taken for the joined page: %v", err)
	}
}
