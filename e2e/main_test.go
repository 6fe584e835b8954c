//go:build e2e

// Package e2e runs the exporter's binary against real components. See docs/testing.md.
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
	testbed.Main(m)
}
