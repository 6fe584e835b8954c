package discoverytest

import (
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
)

// Addresses has NAME=URL for each target, without http://, and with a ! after one whose guard lets no request through.
func Addresses(t testing.TB, targets []collector.Target) (words []string) {
	for _, target := range targets {
		word := target.Name + "=" + strings.TrimPrefix(target.URL.String(), "http://")
		if target.Guard != nil && target.Guard.Check(t.Context()) != nil {
			word += "!"
		}
		words = append(words, word)
	}
	return words
}
