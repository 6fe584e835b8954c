package page

import (
	"fmt"
	"slices"
	"testing"
)

func TestIncludingDoesNotCopyTheLabelsOnceForEach(t *testing.T) {
	ours, foreign := Labels{{"a", "1"}}, Labels{}
	for i := range maxLabels {
		foreign = foreign.With(fmt.Sprint("l", i), "x")
	}
	var all Labels
	if copies := testing.AllocsPerRun(10, func() { all = ours.Including(foreign) }); copies > 4 {
		t.Errorf("%v allocations", copies)
	}
	if !slices.Equal(all, slices.Concat(ours, foreign)) {
		t.Errorf("got %v", all)
	}
}
