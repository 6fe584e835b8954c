package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
)

const demoBanner = `
Demo: %d simulated engines. No number here comes from a real one.

  Status page      http://%[2]s/
  Unified metrics  http://%[2]s/metrics
  Engines' own     http://%[2]s/metrics/raw

Stop with Ctrl-C.

`

func (in *invocation) demoCommand(ctx context.Context) error {
	var targets []collector.Target
	for name, engine := range enginesim.Fleet() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: engine, ReadHeaderTimeout: 10 * time.Second}
		defer server.Close()
		go func() { _ = server.Serve(listener) }() // A failure shows as a target that is down.
		targets = append(targets, collector.Target{
			Name: name, URL: &url.URL{Scheme: "http", Host: listener.Addr().String()}, Labels: model.LabelSet{"simulated": "true"},
		})
	}

	a := in.newApp(targets)
	var once sync.Once
	return a.serve(ctx, func(address net.Addr) {
		once.Do(func() {
			// The status page shows the last scrape and causes none, and the demo has no Prometheus.
			scrape := func() { _, _ = a.collector.Scrape(ctx, "") }
			scrape()
			go func() {
				for backoff.Sleep(ctx, 2*time.Second) {
					scrape()
				}
			}()
			fmt.Fprintf(in.Stdout, demoBanner, len(targets), browsable(address))
		})
	})
}

func browsable(address net.Addr) string {
	if tcp, isTCP := address.(*net.TCPAddr); isTCP && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("localhost:%d", tcp.Port)
	}
	return address.String()
}
