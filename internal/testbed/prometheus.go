package testbed

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// Prometheus is a real server, the first one on PATH.
type Prometheus struct {
	*Process
	URL string
}

// ScrapeConfig is a Prometheus config that scrapes one address and path every second.
func ScrapeConfig(address, path string) string {
	return fmt.Sprintf(`
global: {scrape_interval: 1s, scrape_timeout: 1s, evaluation_interval: 1s}
scrape_configs:
  - {job_name: inference_exporter, metrics_path: %s, static_configs: [{targets: [%q]}]}
`, path, address)
}

// StartPrometheus returns once a server with this config is ready.
func StartPrometheus(t testing.TB, config string) *Prometheus {
	t.Helper()
	dir, address := t.TempDir(), FreeAddress(t)
	p := &Prometheus{URL: "http://" + address}
	p.Process = Start(t, exec.Command("prometheus", "--config.file", WriteFile(t, dir, "prometheus.yml", config),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address))
	Eventually(t, time.Minute, func() error {
		_, err := Get(p.URL + "/-/ready")
		return err
	})
	return p
}

// Query evaluates PromQL now. The expression must be valid and give an instant vector.
func (p *Prometheus) Query(t testing.TB, expression string) Page {
	t.Helper()
	body, err := Get(p.URL + "/api/v1/query?query=" + url.QueryEscape(expression))
	Must(t, err)
	var reply struct {
		Data struct{ Result model.Vector }
	}
	Must(t, json.Unmarshal([]byte(body), &reply))
	return Page(reply.Data.Result)
}

// Await waits until an expression gives one sample of this value.
func (p *Prometheus) Await(t testing.TB, expression string, want float64) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		if err := p.Query(t, expression).Is(want); err != nil {
			return fmt.Errorf("%s: %w", expression, err)
		}
		return nil
	})
}
