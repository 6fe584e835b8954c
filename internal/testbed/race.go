//go:build race

package testbed

// Tests that run under the race detector get an exporter that does too.
func init() { buildFlags = []string{"-race"} }
