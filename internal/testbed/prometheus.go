package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// The programs of the two versions, as .ci/install-tools names them.
const (
	prometheus2 = "prometheus"
	prometheus3 = "prometheus3"
)

// Prometheus is a real Prometheus 2 and a real Prometheus 3 with one config. Both scrape the same
// exporter and every question goes to both, so a test covers two versions with one set of engines.
type Prometheus struct {
	// URL is that of Prometheus 3. Use Each to ask both for a route.
	URL     string
	servers []prometheusServer
}

type prometheusServer struct{ program, url string }

// ScrapeConfig is a Prometheus config that scrapes one address and path every second.
func ScrapeConfig(address, path string) string {
	return fmt.Sprintf(`
global: {scrape_interval: 1s, scrape_timeout: 1s, evaluation_interval: 1s}
scrape_configs:
  - {job_name: inference_exporter, metrics_path: %s, static_configs: [{targets: [%q]}]}
`, path, address)
}

// StartPrometheus returns once both versions are ready with this config.
func StartPrometheus(t testing.TB, config string) *Prometheus {
	t.Helper()
	return startPrometheus(t, []string{prometheus2, prometheus3}, config)
}

// StartPrometheus3 starts only version 3, for settings and flags that version 2 lacks.
func StartPrometheus3(t testing.TB, config string, flags ...string) *Prometheus {
	t.Helper()
	return startPrometheus(t, []string{prometheus3}, config, flags...)
}

func startPrometheus(t testing.TB, programs []string, config string, flags ...string) *Prometheus {
	t.Helper()
	p, dir := &Prometheus{}, t.TempDir()
	configFile := WriteFile(t, dir, "prometheus.yml", config)
	for _, program := range programs {
		address := FreeAddress(t)
		Start(t, exec.Command(program, append([]string{
			"--config.file", configFile, "--storage.tsdb.path", filepath.Join(dir, program), "--web.listen-address", address,
			"--log.level", "warn",
			"--scrape.discovery-reload-interval", "200ms", // Otherwise the first scrape waits 5 s.
		}, flags...)...))
		p.URL = "http://" + address
		p.servers = append(p.servers, prometheusServer{program, p.URL})
	}
	for _, server := range p.servers {
		Eventually(t, time.Minute, func() error {
			_, err := Get(server.url + "/-/ready")
			return err
		})
	}
	return p
}

// Each runs a subtest for each version, with a Prometheus that stands for that server alone.
func (p *Prometheus) Each(t *testing.T, test func(t *testing.T, prometheus *Prometheus)) {
	t.Helper()
	for _, server := range p.servers {
		t.Run(server.program, func(t *testing.T) { test(t, &Prometheus{URL: server.url, servers: []prometheusServer{server}}) })
	}
}

// Query evaluates PromQL now, and returns Prometheus 3's answer. The expression must give an instant vector.
// The servers scrape at different moments, so their values may differ, but they must soon give as many series.
// To check values on both, use Await, AwaitThat or Each.
func (p *Prometheus) Query(t testing.TB, expression string) (answer Page) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		for i, server := range p.servers {
			previous := answer
			if answer = server.query(t, expression); i > 0 && len(answer) != len(previous) {
				return fmt.Errorf("%s: %s gives %d series, and %s %d", expression, p.servers[i-1].program, len(previous), server.program, len(answer))
			}
		}
		return nil
	})
	return answer
}

// Await waits until an expression has given one sample of this value, on each server.
func (p *Prometheus) Await(t testing.TB, expression string, want float64) {
	t.Helper()
	p.AwaitThat(t, expression, func(answer Page) error { return answer.Is(want) })
}

// AwaitThat waits until an expression's answer has passed a check, on each server, though not always at the same moment.
func (p *Prometheus) AwaitThat(t testing.TB, expression string, check func(Page) error) {
	t.Helper()
	waiting := slices.Clone(p.servers)
	Eventually(t, time.Minute, func() error {
		var failures []error
		waiting = slices.DeleteFunc(waiting, func(server prometheusServer) bool {
			err := check(server.query(t, expression))
			if err != nil {
				failures = append(failures, fmt.Errorf("%s on %s: %w", expression, server.program, err))
			}
			return err == nil
		})
		return errors.Join(failures...)
	})
}

func (s prometheusServer) query(t testing.TB, expression string) Page {
	t.Helper()
	body, err := Get(s.url + "/api/v1/query?query=" + url.QueryEscape(expression))
	if err != nil {
		t.Fatalf("%s: %v", s.program, err)
	}
	var reply struct {
		Data struct{ Result model.Vector }
	}
	Must(t, json.Unmarshal([]byte(body), &reply))
	return Page(reply.Data.Result)
}
