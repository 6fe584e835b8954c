package binary

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const engineKey = "sk-canary4711"

// startProcess serves a handler, and lists it in a made-up /proc as a vLLM. It returns its target's name.
func startProcess(t *testing.T, processes *proctest.FS, process proctest.Process, handler http.Handler) string {
	address := testbed.ServeOn(t, "127.0.0.1", handler)
	_, port, err := net.SplitHostPort(address)
	testbed.Must(t, err)
	process.Command = "vllm serve m --port " + port
	processes.Start(process, address)
	return "vllm:" + port
}

func awaitUp(t *testing.T, exporter *testbed.Exporter, target string, up float64) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		return exporter.Scrape(t).Select("inference_exporter_target_up", "model_instance_name="+target).Is(up)
	})
}

func TestTheKeyGoesOnlyToProcessesOfTrustedUsers(t *testing.T) {
	t.Parallel()
	tokens := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q}`, engineKey)
	}))
	for _, credentials := range []string{
		"authorization: {credentials: " + engineKey + "}",
		"http_headers: {X-Api-Key: {values: [" + engineKey + "]}}",
		"oauth2: {client_id: me, client_secret: s, token_url: 'http://" + tokens + "'}",
	} {
		const trusted, stranger = 70001, 70002
		processes, impostor := proctest.New(t), &testbed.KeyedEngine{Key: engineKey}
		up := map[string]float64{}
		for i, user := range []int{0, os.Geteuid(), trusted} {
			process := proctest.Process{PID: 10 + i, RealUser: user, EffectiveUser: user}
			up[startProcess(t, processes, process, &testbed.KeyedEngine{Key: engineKey})] = 1
		}
		up[startProcess(t, processes, proctest.Process{PID: 20, RealUser: stranger, EffectiveUser: stranger}, impostor)] = 0
		up[startProcess(t, processes, proctest.Process{PID: 21, RealUser: stranger, EffectiveUser: 0}, impostor)] = 0
		needsNoKey := testbed.MarkedEngine("/metrics", 1)
		up[startProcess(t, processes, proctest.Process{PID: 22, RealUser: stranger, EffectiveUser: stranger}, needsNoKey)] = 1

		exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml",
			fmt.Sprintf("processes: {proc_path: %q, trusted_users: [%d], engine_http_client: {%s}}", processes.Path, trusted, credentials)))
		for target, want := range up {
			awaitUp(t, exporter, target, want)
		}
		testbed.Must(t, impostor.NeverGotTheKey())
		testbed.Contains(t, exporter.Get(t, "/api/v1/status"), "401", "add 70002 to processes.trusted_users")
	}
}

func TestADiscoveredTargetFollowsRedirectsOnlyToItself(t *testing.T) {
	t.Parallel()
	private := testbed.StartEngine(t, "private_number 1\n", "")
	away := http.RedirectHandler(private.URL+"/metrics", http.StatusFound)
	toItself := http.NewServeMux()
	toItself.Handle("/metrics/", testbed.MarkedEngine("/metrics/", 1))

	dir, processes := t.TempDir(), proctest.New(t)
	up := map[string]float64{
		startProcess(t, processes, proctest.Process{PID: 10}, away):     0,
		startProcess(t, processes, proctest.Process{PID: 11}, toItself): 1,
		"listed": 0,
	}
	testbed.WriteFile(t, dir, "targets.yml", fmt.Sprintf("[{targets: [%q], labels: {model_instance_name: listed}}]", testbed.ServeOn(t, "127.0.0.1", away)))
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, dir, "config.yml",
		fmt.Sprintf("processes: {proc_path: %q}\nfile_sd: {files: [targets.yml]}", processes.Path)))
	for target, want := range up {
		awaitUp(t, exporter, target, want)
	}
	if raw, asked := exporter.Get(t, "/metrics/raw"), private.Requests(); asked != "" || strings.Contains(raw, "private_number") {
		t.Errorf("the other server was asked for %q, and the raw page is:\n%s", asked, raw)
	}
	testbed.Contains(t, exporter.Get(t, "/api/v1/status"), "a redirect to another host or port is not followed")

	static := testbed.StartExporter(t, "--target", testbed.ServeOn(t, "127.0.0.1", away))
	testbed.Contains(t, static.Get(t, "/metrics/raw"), "private_number")
}

func TestAKeyTypedAsAFilesNameIsNotShown(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "real", "text")
	exporter := testbed.StartExporter(t, "--web.enable-lifecycle", "--log.level=debug", "--config.file", testbed.WriteFile(t, dir, "config.yml", "{}"))
	write := func(config string) {
		testbed.WriteFile(t, dir, "config.yml", strings.ReplaceAll(config, "KEY", engineKey))
	}
	const oauth2 = "oauth2: {client_id: me, token_url: 'http://127.0.0.1:1', "
	configs := map[string]string{
		"registration: {token_file: KEY}":              "registration.token_file",
		"kubernetes: {selector: a=b, kubeconfig: KEY}": "kubeconfig",
	}
	for client, key := range map[string]string{
		"authorization: {credentials_file: KEY}":                                   "credentials_file",
		"authorization: {credentials_file: KEY" + strings.Repeat("x", 300) + "}":   "credentials_file",
		"bearer_token_file: KEY":                                                   "credentials_file",
		"basic_auth: {username: me, password_file: KEY}":                           "password_file",
		"http_headers: {X-Key: {files: [KEY]}}":                                    "files",
		"tls_config: {cert_file: real, key_file: KEY}":                             "key_file",
		oauth2 + "client_secret_file: KEY}":                                        "client_secret_file",
		oauth2 + "client_certificate_key_file: KEY}":                               "client_certificate_key_file",
		oauth2 + "client_secret: s, tls_config: {cert_file: real, key_file: KEY}}": "key_file",
	} {
		configs["targets: [{url: '127.0.0.1:1', http_client: {"+client+"}}]"] = key
	}
	for config, key := range configs {
		write(config)
		reply := requireStatus(t, http.StatusInternalServerError, http.MethodPost, exporter.URL("/-/reload"))
		if strings.Contains(reply, engineKey) || !strings.Contains(reply, key) {
			t.Errorf("%s: the reply is %s", config, reply)
		}
		exporter.MustHide(t, engineKey)
	}

	// The worker may not have written this file yet, so the config loads.
	write("gpustack: {url: '127.0.0.1:1', token_file: KEY}")
	requireStatus(t, http.StatusOK, http.MethodPost, exporter.URL("/-/reload"))
	exporter.AwaitText(t, "/api/v1/status", "no such file")
	if shown := exporter.Get(t, "/api/v1/status") + exporter.Get(t, "/") + exporter.Log.String(); strings.Contains(shown, engineKey) {
		t.Errorf("the key is in:\n%s", shown)
	}
}
