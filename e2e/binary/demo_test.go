package binary

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestDemoIncidents(t *testing.T) {
	t.Parallel()
	t.Run("the help and the error for a wrong name list them", func(t *testing.T) {
		help, wrong := testbed.Run(t, "", "demo", "--help"), testbed.Run(t, "", "demo", "--incident", "fire")
		for _, incident := range enginesim.Incidents {
			testbed.Contains(t, help.Stdout, incident.Name)
			testbed.Contains(t, wrong.Stderr, incident.Name)
		}
		if wrong.Code != 1 {
			t.Errorf("a wrong name exits with %d", wrong.Code)
		}
	})

	t.Run("one engine gets the trouble", func(t *testing.T) {
		exporter := testbed.StartExporter(t, "demo", "--incident", "overload")
		testbed.Eventually(t, time.Minute, func() error { return exporter.Logged("Incident: " + enginesim.IncidentEngine) })
		testbed.Eventually(t, time.Minute, func() error {
			var queued testbed.Page
			for _, sample := range exporter.Scrape(t).Select("gpustack:num_requests_waiting") {
				if sample.Value > 0 {
					queued = append(queued, sample)
				}
			}
			if err := queued.Count(2); err != nil {
				return err
			}
			return queued.Select("gpustack:num_requests_waiting", "model_instance_name="+enginesim.IncidentEngine).Count(2)
		})
	})
}

func TestTheDemoOpensWithAnEstimateOfCapacity(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t, "demo")
	page := exporter.Scrape(t)
	testbed.Must(t, page.Select("gpustack:unloaded_time_per_token_seconds").Count(3))
	usages := page.Select("gpustack:capacity_usage_ratio")
	testbed.Must(t, usages.Count(3))
	for _, usage := range usages {
		if usage.Value < 0.2 || usage.Value > 0.5 {
			t.Errorf("the demo's engines are about a third full, and one reads %v", usage)
		}
	}
	testbed.Contains(t, exporter.Get(t, "/"), "times this load; limited by", "simulated-tgi has no estimate")
	testbed.Contains(t, exporter.Get(t, "/?target="+enginesim.IncidentEngine), "times this load; limited by", "gpustack:capacity_usage_ratio", "an estimate based on")
	testbed.Contains(t, exporter.Get(t, "/api/v1/live"), `"capacity_usage_ratio"`)
}

func TestTheDemoPrintsTheSchemeThatItServes(t *testing.T) {
	t.Parallel()
	server, dir := httptest.NewTLSServer(nil), t.TempDir()
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	testbed.Must(t, err)
	testbed.WriteFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	testbed.WriteFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	for scheme, file := range map[string]string{"https": "tls_server_config: {cert_file: cert.pem, key_file: key.pem, min_version: TLS13}", "http": "{}"} {
		exporter := testbed.StartExporter(t, "demo", "--web.config.file", testbed.WriteFile(t, dir, scheme+".yml", file))
		testbed.Eventually(t, time.Minute, func() error { return exporter.Logged(scheme + "://" + exporter.Address + "/metrics") })
	}
}
