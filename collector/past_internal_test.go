package collector

import (
	"net/url"
	"strconv"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestHistoriesAreChargedToTheBudgetAndGivenBack(t *testing.T) {
	engine := testbed.StartEngine(t, "vllm:num_requests_running 3\n", "")
	c := New(nil, config.Scrape{}, nil)
	for i := range 2 * mostDeparted {
		c.SetTargets([]Target{{Name: strconv.Itoa(i), URL: &url.URL{Scheme: "http", Host: engine.Listener.Addr().String()}, Version: "1.0"}})
		_, err := c.Scrape(t.Context(), "")
		testbed.Must(t, err)
	}
	c.Close()
	var kept int64
	for _, p := range c.departed {
		kept += p.Memory()
	}
	const room = 1000
	c.memory.SetLimit(kept + room)
	if page := c.memory.Open(nil); len(c.departed) != mostDeparted || page.Set(room, 1) != nil || page.Set(room+1, 1) == nil {
		t.Errorf("the budget does not hold exactly the %d bytes of %d histories", kept, len(c.departed))
	}
}
