package gpu

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestTheAlertsPageForTheXidsThatAreFaults(t *testing.T) {
	selector := regexp.MustCompile(`xid=~"([\d|]+)"`).FindStringSubmatch(testbed.ReadFile(t, testbed.Root(), "mixin/generated/alerts.yml"))
	if selector == nil {
		t.Fatal("no alert selects Xid codes")
	}
	for code := range 1000 {
		if class, pages := ClassifyXid(code), slices.Contains(strings.Split(selector[1], "|"), strconv.Itoa(code)); class.Fault != pages {
			t.Errorf("Xid %d is of the class %s, but whether it pages is %t", code, class.Name, pages)
		}
	}
}
