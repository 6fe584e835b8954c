//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestGPUStackFindWorker(t *testing.T) {
	t.Parallel()
	server, dir := gpustacktest.Start(t, gpustacktest.V21), t.TempDir()
	server.StartWorker(t, gpustacktest.Worker{ID: 1, Name: "worker-1"}, gpustacktest.Files())
	server.StartWorker(t, gpustacktest.Worker{ID: 2, Name: "worker-2"}, gpustacktest.Files("/models/qwen"))
	tokenFlag := func(name, token string) string {
		return " --registration-token-file=" + testbed.WriteFile(t, dir, name, token+"\n")
	}
	token, wrongToken := tokenFlag("right", gpustacktest.RegistrationToken), tokenFlag("wrong", "wrong"+gpustacktest.Canary)

	for flags, want := range map[string]testbed.Result{
		"--path=/models/qwen" + token:               {Stdout: "2\tworker-2\n"},
		"--path=/models/qwen --worker-id=2" + token: {Stdout: "2\tworker-2\n"},
		"--worker-id=1":                             {Stdout: "1\tworker-1\n"},

		"--path=/models/qwen --worker-id=1" + token: {Code: 1, Stderr: `No worker that was asked has "/models/qwen"`},
		"--path=/models/none" + token:               {Code: 1, Stderr: `No worker that was asked has "/models/none"`},

		"--path=/models/qwen" + wrongToken: {Code: 2, Stderr: `could not ask worker "worker-2" (id 2): GET /files/file-exists: answered 401`},
		"--worker-id=9":                    {Code: 2, Stderr: "no worker with id 9"},
		"--worker-id=0":                    {Code: 2, Stderr: "greater than 0"},
		"--worker-id=two":                  {Code: 2, Stderr: "--help"},
		"--path=/models/qwen":              {Code: 2, Stderr: "--registration-token-file"},
		"":                                 {Code: 2, Stderr: "give --path"},
		"--path=/models/qwen --registration-token-file=" + filepath.Join(dir, "absent"): {Code: 2, Stderr: "no such file"},
	} {
		args := append([]string{"find-worker", "--gpustack.url", server.URL, "--gpustack.token-file", server.TokenFile}, strings.Fields(flags)...)
		got := testbed.Run(t, "", args...)
		if got.Code != want.Code || got.Stdout != want.Stdout || !strings.Contains(got.Stderr, want.Stderr) ||
			strings.Contains(got.Stderr, gpustacktest.Canary) {
			t.Errorf("%s: got %+v, want %+v", flags, got, want)
		}
	}
}
