//go:build e2e

// Package e2e runs the exporter's binary against real components. See docs/testing.md.
// A test is parallel unless it sets the environment or needs the exporter to be on time.
package e2e

import (
	"log"
	"os"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(impostorVariable); address != "" {
		log.Fatal(serveAsImpostor(address))
	}
	os.Setenv("CLEANED_NODE", "worker-1") // A parallel test cannot set it for itself.
	testbed.Main(m)
}
