package gpustacktest

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// EachRecording checks the files that match a pattern, among the replies recorded from each real release.
func EachRecording(t *testing.T, pattern string, check func(t *testing.T, release string, content []byte)) {
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "recorded", "gpustack"), "*", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recording matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		release := filepath.Base(filepath.Dir(path))
		content := []byte(testbed.ReadFile(t, path))
		t.Run(release+"/"+filepath.Base(path), func(t *testing.T) { check(t, release, content) })
	}
}

// Decode reads JSON, which must be valid.
func Decode[Value any](t *testing.T, content []byte) (value Value) {
	t.Helper()
	testbed.Must(t, json.Unmarshal(content, &value))
	return value
}
