package binary

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var anyFlag = regexp.MustCompile(`--[a-z][a-z0-9_.-]*[a-z0-9]`)

func flagsOf(t *testing.T, args ...string) []string {
	return anyFlag.FindAllString(strings.ReplaceAll(testbed.Run(t, "", args...).Stdout, "[no-]", ""), -1)
}

// textsOf returns the string literals of a Go file, or all of any other.
func textsOf(t *testing.T, path string) (texts string) {
	if filepath.Ext(path) != ".go" {
		return testbed.ReadFile(t, path)
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	testbed.Must(t, err)
	for node := range ast.Preorder(file) {
		if literal, isLiteral := node.(*ast.BasicLit); isLiteral {
			texts += literal.Value + "\n"
		}
	}
	return texts
}

// A text may be shown by every command, serve included, unless its file belongs to one command.
func TestAdviceNamesOnlyFlagsThatItsCommandHas(t *testing.T) {
	t.Parallel()
	commandOf := map[string]string{
		"internal/cli/top.go": "top", "internal/cli/watch.go": "top", "internal/top": "top", "internal/live/watch/remote.go": "top",
		"internal/cli/explain.go": "explain", "internal/explain/text.go": "explain", "internal/cli/demo.go": "demo",
		"internal/cli/report.go": "report", "internal/cli/findworker.go": "find-worker", "internal/platform/gpustack/findworker.go": "find-worker",
	}
	theirs := []string{"--fim-qwen-1.5b-default", "--collect.compute-apps"}
	ours, flagsOfCommand, checked := flagsOf(t, "--help-long"), map[string][]string{}, 0
	check := func(path string, entry fs.DirEntry, err error) error {
		isSource := slices.Contains([]string{".go", ".html", ".yaml"}, filepath.Ext(path)) && !strings.HasSuffix(path, "_test.go")
		if err != nil || !isSource || entry.IsDir() || strings.Contains(path, "test") {
			return err
		}
		command := cmp.Or(commandOf[path], commandOf[filepath.Dir(path)], "serve")
		if flagsOfCommand[command] == nil {
			flagsOfCommand[command] = flagsOf(t, command, "--help")
		}
		for _, flag := range anyFlag.FindAllString(strings.ReplaceAll(textsOf(t, path), "--no-", "--"), -1) {
			// Few other programs have dots in their flags, so this also catches one of ours that is misspelt.
			isOurs := slices.Contains(ours, flag) || strings.Contains(flag, ".")
			if checked++; isOurs && !slices.Contains(flagsOfCommand[command], flag) && !slices.Contains(theirs, flag) {
				t.Errorf("%s names %s, which %s does not have", path, flag, command)
			}
		}
		return nil
	}
	for _, root := range []string{"collector", "config", "internal", "mapping/", "mappings.yaml"} {
		testbed.Must(t, filepath.WalkDir(root, check))
	}
	if checked < 100 {
		t.Errorf("only %d flags were found", checked)
	}
}
