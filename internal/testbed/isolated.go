package testbed

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	// isolatedVariable is set in a test binary that Isolated started.
	isolatedVariable = "TESTBED_ISOLATED"
	// binaryVariable holds the path of an exporter that is already built.
	binaryVariable = "TESTBED_BINARY"
)

// Isolated runs a test's body where it sees no other process and no network but its own loopback. It needs Linux and root.
//
// It starts the test binary again, for this test alone, in new process and network namespaces with their own /proc,
// and with DOCKER_HOST naming a socket that does not exist. Whatever comes before the call therefore runs twice:
// make it the first statement of a test. Everything that the body starts ends with the namespaces.
// The test runs in parallel with others; its body, in a process of its own, may still use t.Setenv.
func Isolated(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		body(t)
		return
	}
	t.Parallel()
	// The shell stays as process 1, to collect orphans.
	cmd := exec.Command("unshare", "--pid", "--net", "--mount-proc", "--fork", "--kill-child",
		"sh", "-c", `ip link set lo up && "$@"; exit $?`, "sh",
		os.Args[0], "-test.v", "-test.run="+patternFor(t), "-test.timeout="+flag.Lookup("test.timeout").Value.String())
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", binaryVariable+"="+Binary(t),
		"DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none.sock"))
	kill := guardTree(t, cmd)
	defer kill()
	combined, err := cmd.CombinedOutput()

	output := string(combined)
	// The prefix keeps the go command from taking these lines for the outer binary's own.
	t.Log("in its own namespaces:\n| " + strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n| "))
	switch {
	case err != nil:
		t.Fatal(err)
	case strings.Contains(output, "--- SKIP: "):
		t.Skip("the test, or a part of it, was skipped in its namespaces")
	case !strings.Contains(output, "--- PASS: "+t.Name()+" "):
		t.Fatal("the test did not run in its namespaces")
	}
}

// patternFor selects one test, and those of its subtests that the -run flag selects.
func patternFor(t *testing.T) string {
	var levels []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	return strings.Join(levels, "/")
}
