package gpustack

import (
	"log/slog"
	"testing"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var discard = slog.New(slog.DiscardHandler)

// newSource is for tests that run no loop.
func newSource(t *testing.T, server *gpustacktest.Server) *source {
	t.Helper()
	client, err := api.NewClient(server.Settings())
	testbed.Must(t, err)
	t.Cleanup(client.Close)
	mappings := discoverytest.NewRecorder(t).Env.Mappings
	return &source{client: client, settings: server.Settings(), backends: newBackendCache(client, discard), mappings: mappings}
}
