package discoverytest

import (
	"errors"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// Addresses has NAME=URL for each target, without http://, and with a ! after one whose guard lets no request through.
func Addresses(t testing.TB, targets []collector.Target) (words []string) {
	for _, target := range targets {
		word := target.Name + "=" + strings.TrimPrefix(targeturl.Display(target.URL), "http://")
		if err := check(t, target); err != nil && !isUntrusted(err) {
			word += "!"
		}
		words = append(words, word)
	}
	return words
}

// Trusted names the targets that would be sent their credentials.
func Trusted(t testing.TB, targets []collector.Target) (names []string) {
	for _, target := range targets {
		if check(t, target) == nil {
			names = append(names, target.Name)
		}
	}
	return names
}

func check(t testing.TB, target collector.Target) error {
	if target.Guard == nil {
		return nil
	}
	return target.Guard.Check(t.Context())
}

func isUntrusted(err error) bool {
	_, is := errors.AsType[collector.Untrusted](err)
	return is
}
