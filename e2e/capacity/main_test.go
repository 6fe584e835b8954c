//go:build e2e

// Package capacity holds the estimate of capacity against the truth. docs/capacity.md has the results.
package capacity

import (
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
