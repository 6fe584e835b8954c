package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestDiscoverTurnsOnWhatIsThere(t *testing.T) {
	dir := t.TempDir()
	there, missing := "unix://"+testbed.WriteFile(t, dir, "docker.sock", ""), "unix://"+dir+"/none.sock"
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, dir, "nvidia-smi", ""), 0o755))
	discover := config.Flags{Discover: true}
	for name, test := range map[string]struct {
		file, dockerHost, path string
		flags                  config.Flags
		want                   string
	}{
		"without the flag":      {dockerHost: there, path: dir},
		"a bare host":           {flags: discover, dockerHost: missing, want: "/proc"},
		"a daemon and a driver": {flags: discover, dockerHost: there, path: dir, want: "/proc " + there + " nvidia-smi"},
		"a daemon by TCP":       {flags: discover, dockerHost: "tcp://127.0.0.1:1", want: "/proc tcp://127.0.0.1:1"},
		"a daemon by SSH":       {flags: discover, dockerHost: "ssh://gpu-1", want: "/proc"},
		"a GPU exporter":        {flags: discover, dockerHost: missing, path: dir, file: "gpus: {url: 'h:1'}", want: "/proc http://h:1"},
		"one by its flag":       {flags: config.Flags{Discover: true, GPUsURL: "h:1"}, dockerHost: missing, path: dir, want: "/proc http://h:1"},
		"nvidia-smi turned off": {flags: discover, dockerHost: missing, path: dir, file: "gpus: {nvidia_smi: false}", want: "/proc"},
		"only prices":           {flags: discover, dockerHost: missing, path: dir, file: "gpus: {price_per_hour: {'*': 1}}", want: "/proc nvidia-smi"},
		"the file's settings":   {flags: discover, dockerHost: there, file: "{processes: {proc_path: p}, docker: {host: h}}", want: "/etc/p h"},
		"bare keys":             {file: "processes:\ndocker:\n", dockerHost: missing, want: "/proc " + missing},
		"the default socket":    {file: "docker: {}", want: "unix:///var/run/docker.sock"},
	} {
		t.Setenv("DOCKER_HOST", test.dockerHost)
		t.Setenv("PATH", test.path)
		c, err := config.Parse("/etc/config.yml", []byte(test.file), test.flags)
		testbed.Must(t, err)
		var on []string
		if c.Processes != nil {
			on = append(on, c.Processes.ProcPath)
		}
		if c.Docker != nil {
			on = append(on, c.Docker.Host)
		}
		if c.GPUs != nil && c.GPUs.NvidiaSMI {
			on = append(on, "nvidia-smi")
		}
		if c.GPUs != nil && c.GPUs.URL.URL != nil {
			on = append(on, c.GPUs.URL.String())
		}
		if got := strings.Join(on, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestMistakesInTheLocalSourcesAreNamed(t *testing.T) {
	const noKey = "{engine_http_client: {authorization: {credentials_file: none.txt}}}"
	for file, want := range map[string]string{
		"processes: {proc_path: ''}":                    "processes.proc_path: must not be empty",
		"processes: " + noKey:                           "processes.engine_http_client.authorization.credentials_file: no such file",
		"docker: " + noKey:                              "docker.engine_http_client.authorization.credentials_file: no such file",
		"processes: {trusted_users: [0, no-such-user]}": `processes.trusted_users[1]: no user here is named "no-such-user"`,
		"docker: {socket: s}":                           `unknown key "socket"`,
	} {
		if _, err := config.Parse("/etc/config.yml", []byte(file), config.Flags{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestTrustedUsersAreNamesOrNumbers(t *testing.T) {
	c, err := config.Parse("config.yml", []byte("processes: {trusted_users: [root, 1001, '1002']}"), config.Flags{})
	testbed.Must(t, err)
	if got := fmt.Sprint(c.Processes.TrustedUsers); got != "[0 1001 1002]" {
		t.Errorf("got %s", got)
	}
}
