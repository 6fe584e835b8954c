package cli

import (
	"context"
	"fmt"
	"net"
	"os"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/app"
)

func (in *invocation) serveCommand(ctx context.Context) error {
	in.tuneRuntime()
	return in.serve(ctx, app.Simulation{}, func(*app.App, net.Addr) {})
}

// serve runs until ctx ends. It calls listening for each address, from any goroutine, once the exporter is ready.
func (in *invocation) serve(ctx context.Context, simulated app.Simulation, listening func(*app.App, net.Addr)) error {
	exporter, err := app.New(app.Options{Inputs: in.inputs, Simulated: simulated, Logger: in.logger})
	if err != nil {
		return err
	}
	defer exporter.Stop()
	webConfigFile := *in.web.Toolkit.WebConfigFile
	if err := toolkit.Validate(webConfigFile); err != nil {
		return fmt.Errorf("web config file %s: %w", webConfigFile, err)
	}
	if in.checkOnly {
		if err := exporter.Check(ctx); err != nil {
			return err
		}
		fmt.Fprintln(in.Stdout, "The configuration is valid.")
		return nil
	}
	in.web.Listening = func(address net.Addr) { listening(exporter, address) }
	return exporter.Serve(ctx, in.web)
}

// scheme is the one that the exporter is served with, by its web config file.
func (in *invocation) scheme() string {
	var config toolkit.Config
	content, _ := os.ReadFile(*in.web.Toolkit.WebConfigFile) // With no file there is no TLS.
	if yaml.Unmarshal(content, &config) == nil && config.TLSConfig.IsEnabled() {
		return "https"
	}
	return "http"
}
