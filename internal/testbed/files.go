package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	Must(t, err)
	return string(content)
}

// Golden compares text with a committed file. With UPDATE_GOLDEN set it rewrites the file instead.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		WriteFile(t, "", path, got)
	}
	gotLines, wantLines := strings.Split(got+"\n(end)", "\n"), strings.Split(ReadFile(t, path)+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s:%d differs; if that is right, run make generate\n got %s\nwant %s", path, i+1, gotLines[i], wantLines[i])
		}
	}
}

// Contains fails the test unless the text has all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text[:min(len(text), 4000)])
		}
	}
}
