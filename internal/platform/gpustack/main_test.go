package gpustack

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var releases = []gpustacktest.Release{gpustacktest.V20, gpustacktest.V21, gpustacktest.V22}

func newClient(t *testing.T, settings *config.GPUStack) *Client {
	t.Helper()
	client, err := NewClient(settings)
	testbed.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// wantError checks that err has the text, and no secret.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), gpustacktest.Canary) {
		t.Errorf("got error %v, want one with %q and no secret", err, text)
	}
}
