package binary

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func codeBlocks(t *testing.T, path, language string) (blocks []string) {
	t.Helper()
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(testbed.ReadFile(t, path), -1) {
		blocks = append(blocks, found[1])
	}
	if blocks == nil {
		t.Fatalf("%s has no %s", path, language)
	}
	return blocks
}

func TestTheDocumentedRuntimeNeedsOnlyItsFile(t *testing.T) {
	t.Parallel()
	texts := codeBlocks(t, "docs/mappings.md", "text")
	engine := testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", nil)
	engine.Serve("/stats", texts[0])
	engine.Serve("/about", `{"version": "2.1.0"}`)
	file := testbed.WriteFile(t, t.TempDir(), "acme.yaml", codeBlocks(t, "docs/mappings.md", "yaml")[0])
	exporter := testbed.StartExporter(t, "--mappings.file", file, "--target", "acme-0="+engine.Listener.Addr().String())
	exporter.AwaitText(t, "/metrics", `runtime_version="2.1.0"`)
	if got := strings.Join(regexp.MustCompile(`(?m)^gpustack:.*\n`).FindAllString(exporter.Get(t, "/metrics"), -1), ""); got != texts[1] {
		t.Errorf("got:\n%s", got)
	}
}

func TestDocumentedFilesAreValid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "key.txt", "key")
	for page, flag := range map[string]string{"docs/configuration.md": "--config.file", "docs/mappings.md": "--mappings.file", "docs/metrics.md": "--mappings.file"} {
		for _, block := range codeBlocks(t, page, "yaml") {
			if result := testbed.Run(t, "", "--config.check", flag, testbed.WriteFile(t, dir, "example.yaml", block)); result.Code != 0 {
				t.Errorf("%s: %s", page, result.Stderr)
			}
		}
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	t.Parallel()
	docs := "--help --help-long --help-man"
	for _, page := range []string{"configuration", "explain", "gpustack", "top"} {
		docs += testbed.ReadFile(t, "docs/"+page+".md")
	}
	help := strings.ReplaceAll(testbed.Run(t, "", "--help-long").Stdout, "[no-]", "")
	testbed.Contains(t, help, "--against", "--worker-id")
	testbed.Contains(t, docs, regexp.MustCompile(`--[a-z][a-z.-]*[a-z]`).FindAllString(help, -1)...)
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("*/*.md")
	testbed.Must(t, err)
	punctuation, heading := regexp.MustCompile(`[^\w -]`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(testbed.ReadFile(t, page), -1) {
			destination := page
			if link[1] != "" {
				destination = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(destination)
			found := err == nil && link[2] == ""
			if err == nil && !found {
				for _, title := range heading.FindAllStringSubmatch(testbed.ReadFile(t, destination), -1) {
					found = found || strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == link[2]
				}
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
