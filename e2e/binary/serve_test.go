package binary

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const (
	busyPage = "vllm:num_requests_running 3\n"
	patience = 30 * time.Second
)

// awaitProbes scrapes until no version is still on its way, which on a loaded machine can take more than the first scrape.
func awaitProbes(t *testing.T, exporter *testbed.Exporter, targets int) {
	t.Helper()
	testbed.Eventually(t, patience, func() error {
		page := exporter.Scrape(t)
		unknown := page.Select("inference_exporter_target_info", "version_source=")
		withoutRoute := len(unknown.Select("inference_exporter_target_info", "runtime=Dynamo")) + len(unknown.Select("inference_exporter_target_info", "runtime=LMDeploy"))
		if refused := strings.Count(exporter.Log.String(), "did not report its version"); len(unknown) != withoutRoute+refused {
			return errors.New("a probe has not ended")
		}
		return page.Select("inference_exporter_target_mapped_families").Count(targets)
	})
}

func requireStatus(t *testing.T, want int, method, url string) string {
	t.Helper()
	status, body, err := testbed.Request(method, url, "", nil)
	if err != nil || status != want {
		t.Fatalf("%s %s: got %d %s %v, want %d", method, url, status, body, err, want)
	}
	return body
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	engine := testbed.StartEngine(t, busyPage, "0.11.0")
	exporter := testbed.StartExporter(t, "--target=a/b c="+engine.URL, "--target=down="+testbed.FreeAddress(t), "--metrics.prefix=llm_")
	for _, route := range []string{"/", "/api/v1/status", "/sd", "/explain?target=down", "/-/healthy", "/-/ready"} {
		exporter.Get(t, route)
	}
	if asked := engine.Requests(); asked != "" {
		t.Errorf("routes that must not scrape asked for %s", asked)
	}
	for _, route := range []string{"/nothing", "/metrics?target=", "/metrics/raw?target=other", "/metrics?target=" + engine.URL, "/explain", "/debug/pprof/", "/api/v1/registrations/a"} {
		requireStatus(t, http.StatusNotFound, http.MethodGet, exporter.URL(route))
	}
	requireStatus(t, http.StatusForbidden, http.MethodPost, exporter.URL("/-/reload"))

	one := testbed.ParsePage(t, exporter.Get(t, "/metrics?target=a%2Fb+c"))
	testbed.Must(t, errors.Join(one.Select("llm_num_requests_running", "model_instance_name=a/b c").Is(3),
		one.Select("inference_exporter_target_up").Is(1), one.Select("go_goroutines").Count(0)))
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_build_info").Is(1))
	testbed.Contains(t, exporter.Get(t, "/api/v1/status"), `"running": 3`, `"state": "down"`, `"reason": "connect"`, `"built-in mappings.yaml"`)
	testbed.Contains(t, exporter.Get(t, "/explain?target=a%2Fb+c"), "vllm:num_requests_running", "not on this page")
}

func TestFormatsAndCompression(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t, "--target", testbed.StartEngine(t, busyPage, "").URL)
	protobuf := expfmt.NewFormat(expfmt.TypeProtoDelim)
	for accept, want := range map[string]expfmt.FormatType{"": expfmt.TypeTextPlain, "application/openmetrics-text,text/plain;q=0.5": expfmt.TypeOpenMetrics, string(protobuf): expfmt.TypeProtoDelim} {
		request, err := http.NewRequest(http.MethodGet, exporter.URL("/metrics"), nil)
		testbed.Must(t, err)
		request.Header.Set("Accept", accept)
		response, err := testbed.Client.Do(request)
		testbed.Must(t, err)
		defer response.Body.Close()
		format := expfmt.ResponseFormat(response.Header)
		// The library's OpenMetrics parser is a slow reference, and this page is small.
		decoder, found := expfmt.SampleDecoder{Dec: expfmt.NewDecoder(response.Body, format), Opts: &expfmt.DecodeOptions{}}, testbed.Page{}
		for samples := (model.Vector{}); decoder.Decode(&samples) == nil; {
			found = append(found, samples...)
		}
		if err := found.Select("gpustack:num_requests_running").Is(3); err != nil || format.FormatType() != want || !response.Uncompressed {
			t.Errorf("%q: got %s, gzip %v: %v", accept, format, response.Uncompressed, err)
		}
	}
}

func TestPrometheusTimeoutHeaderSetsTheDeadline(t *testing.T) {
	hung := testbed.StartEngine(t, "", "")
	hung.Handle("/metrics", testbed.Hang)
	// The test's client would give up long before this timeout.
	config := testbed.WriteFile(t, t.TempDir(), "config.yml", "scrape: {timeout: 1h}")
	exporter := testbed.StartExporter(t, "--config.file", config, "--target=hung="+hung.URL, "--target=well="+testbed.StartEngine(t, busyPage, "").URL)
	scrape := func(route, header string) testbed.Page {
		_, body, err := testbed.Request(http.MethodGet, exporter.URL(route), "", http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {header}})
		testbed.Must(t, err)
		return testbed.ParsePage(t, body)
	}
	for _, useless := range []string{"soon", "NaN", "-1", "0", "1e300"} {
		testbed.Must(t, scrape("/metrics?target=well", useless).Select("inference_exporter_target_up").Is(1))
	}
	page := scrape("/metrics", "2.5")
	testbed.Must(t, errors.Join(page.Select("gpustack:num_requests_running", "model_instance_name=well").Is(3),
		page.Select("inference_exporter_target_up", "model_instance_name=hung").Is(0)))
}

func TestABadReloadKeepsTheLastGoodState(t *testing.T) {
	t.Parallel()
	dir, engine := t.TempDir(), testbed.StartEngine(t, busyPage+"vllm:queue 8\n", "")
	write := func(name, mappings string) (string, string) {
		return testbed.WriteFile(t, dir, "config.yml", fmt.Sprintf("targets:\n- {url: %q, %s}", engine.URL, name)), testbed.WriteFile(t, dir, "mappings.yml", mappings)
	}
	const queueRule = "runtimes: [{name: vllm, metrics: {num_requests_waiting: 'vllm:queue'}}]"
	config, mappings := write("name: first", "")
	exporter := testbed.StartExporter(t, "--config.file", config, "--mappings.file", mappings, "--web.enable-lifecycle")
	for _, bad := range [][3]string{{"title: second", queueRule, "config.yml:2"}, {"name: second", "runtimes: 3", "mappings.yml:1"}, {"runtime: other", queueRule, `unknown runtime "other"`}} {
		write(bad[0], bad[1])
		testbed.Contains(t, requireStatus(t, http.StatusInternalServerError, http.MethodPost, exporter.URL("/-/reload")), bad[2])
		page := exporter.Scrape(t)
		testbed.Must(t, errors.Join(page.Select("inference_exporter_config_last_reload_successful").Is(0),
			page.Select("gpustack:num_requests_running", "model_instance_name=first").Is(3), page.Select("gpustack:num_requests_waiting").Count(0)))
		testbed.Contains(t, exporter.Get(t, "/"), "The last reload failed")
	}
	write("name: second", queueRule)
	exporter.Signal(syscall.SIGHUP)
	testbed.Eventually(t, patience, func() error {
		page := exporter.Scrape(t)
		return errors.Join(page.Select("inference_exporter_config_last_reload_successful").Is(1), page.Select("inference_exporter_target_up").Is(1),
			page.Select("gpustack:num_requests_waiting", "model_instance_name=second").Is(8))
	})
}

// startHeldEngine closes asked when its one scrape arrives, and serves busyPage once answer is closed.
func startHeldEngine(t *testing.T) (engine *testbed.Engine, asked, answer chan struct{}) {
	t.Helper()
	engine, asked, answer = testbed.StartEngine(t, "", ""), make(chan struct{}), make(chan struct{})
	engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-answer
		fmt.Fprint(w, busyPage)
	})
	return engine, asked, answer
}

func TestSIGTERMFinishesTheScrapeInFlight(t *testing.T) {
	engine, asked, answer := startHeldEngine(t)
	exporter := testbed.StartExporter(t, "--target", engine.URL, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "scrape: {timeout: 1m}"))
	exitCode := make(chan int, 1)
	go func() {
		<-asked
		go func() { exitCode <- exporter.Stop() }()
		for !strings.Contains(exporter.Log.String(), "Stopping") && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		close(answer)
	}()
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:num_requests_running").Is(3))
	if code := <-exitCode; code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestTLSAndCredentialsOnBothSides(t *testing.T) {
	t.Parallel()
	engine := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer engine-key" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, busyPage)
	}))
	defer engine.Close()
	dir := t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(engine.TLS.Certificates[0].PrivateKey)
	testbed.Must(t, err)
	testbed.WriteFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	testbed.WriteFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: engine.Certificate().Raw})))
	testbed.WriteFile(t, dir, "key.txt", "engine-key\r\n")
	exporter := testbed.StartExporter(t,
		"--config.file", testbed.WriteFile(t, dir, "config.yml", fmt.Sprintf(`targets:
- {name: trusted, url: %[1]s/a, http_client: {tls_config: {ca_file: cert.pem}, authorization: {credentials_file: key.txt}}}
- {name: keyless, url: %[1]s/b, http_client: {tls_config: {ca_file: cert.pem}}}
- {name: untrusted, url: %[1]s/c}`, engine.URL)),
		"--web.config.file", testbed.WriteFile(t, dir, "web.yml",
			"tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {prometheus: '$2a$04$zRpt0nhwHw0z.pmHStouZO9tNvY0ClKV10g7iSnL75c1eVQ38HWAu'}"))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}, DisableKeepAlives: true}}
	client.Transport.(*http.Transport).TLSClientConfig.RootCAs.AddCert(engine.Certificate())
	get := func(user string) (int, string) {
		response, err := client.Get("https://" + user + exporter.Address + "/metrics")
		testbed.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		testbed.Must(t, err)
		return response.StatusCode, string(body)
	}
	if status, _ := get(""); status != http.StatusUnauthorized {
		t.Errorf("without a password: %d", status)
	}
	_, body := get("prometheus:password@")
	page := testbed.ParsePage(t, body)
	testbed.Must(t, errors.Join(page.Select("gpustack:num_requests_running", "model_instance_name=trusted").Is(3),
		page.Select("inference_exporter_target_failures_total", "model_instance_name=keyless", "reason=auth").Is(1),
		page.Select("inference_exporter_target_failures_total", "model_instance_name=untrusted", "reason=connect").Is(1)))
	testbed.Eventually(t, patience, func() error { return exporter.Logged("tls_config.ca_file") })
}

func TestAProxyIsUsedOnlyWhenConfigured(t *testing.T) {
	t.Parallel()
	proxy, direct := testbed.StartEngine(t, "vllm:num_requests_running 9\n", ""), testbed.StartEngine(t, busyPage, "")
	// Go exempts localhost from a proxy in any case, but not this spelling of it.
	config := fmt.Sprintf("targets:\n- {name: direct, url: %q}\n- {name: proxied, url: %q, http_client: {proxy_url: %q}}",
		strings.Replace(direct.URL, "127.0.0.1", "0.0.0.0", 1), testbed.FreeAddress(t), proxy.URL)
	cmd := exec.Command(testbed.Binary(t), "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	cmd.Env = append(os.Environ(), "HTTP_PROXY="+proxy.URL, "http_proxy="+proxy.URL, "NO_PROXY=", "no_proxy=")
	running := testbed.StartExporterCommand(t, cmd).Scrape(t).Select("gpustack:num_requests_running")
	testbed.Must(t, errors.Join(running.Select("gpustack:num_requests_running", "model_instance_name=direct").Is(3),
		running.Select("gpustack:num_requests_running", "model_instance_name=proxied").Is(9)))
}

func TestNoSecretShows(t *testing.T) {
	t.Parallel()
	const canary = "canary4711"
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "secret", canary)
	leaky := func(metrics http.HandlerFunc) string {
		engine := testbed.StartEngine(t, "", "")
		engine.Handle("/metrics", metrics)
		engine.Serve("/server_info", `{"version": "0.5.18", "api_key": "`+canary+`"}`)
		engine.Serve("/version", `{"version": {"api_key": "`+canary+`"}}`)
		engine.Serve("/props", `{"is_sleeping": "`+canary)
		return fmt.Sprintf("http://%[1]s:%[1]s@%[2]s?token=%[1]s&%[1]s", canary, engine.Listener.Addr())
	}
	notHTTP := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, canary+"\r\n\r\n")
	}
	badRedirect := func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+testbed.FreeAddress(t)+"/"+canary, http.StatusFound)
	}
	server := httptest.NewServer(testbed.Reply(http.StatusUnauthorized, `{"message": "bad token `+canary+`"}`))
	defer server.Close()
	config := fmt.Sprintf("scrape: {timeout: 20s}\nregistration: {token_file: secret}\ngpustack: {url: %q, token_file: secret}\ntargets:\n", server.URL)
	clients := []string{
		"{authorization: {credentials: %s}}", "{authorization: {credentials_file: secret}, http_headers: {X-Key: {secrets: [%s]}}}", "{basic_auth: {username: me, password: %s}}",
		"{proxy_url: 'http://me:%s@" + testbed.FreeAddress(t) + "'}", "{oauth2: {client_id: me, client_secret: %s, token_url: '" + strings.Replace(leaky(testbed.Reply(400, canary)), "?", "/metrics?", 1) + "'}}",
	}
	var names []string
	for _, metrics := range []http.HandlerFunc{
		testbed.Reply(200, "sglang:num_running_reqs 1\n"), testbed.Reply(200, busyPage), testbed.Reply(401, canary), testbed.Reply(500, canary),
		testbed.Reply(200, "<p>"+canary), testbed.Reply(200, canary+" is wrong"), notHTTP, badRedirect,
	} {
		for _, client := range clients {
			names = append(names, fmt.Sprint("t", len(names)))
			url := leaky(metrics)
			config += fmt.Sprintf("- {name: %s, url: %q, version_url: %[2]q, http_client: %s}\n", names[len(names)-1], url, fmt.Sprintf(client, canary))
		}
	}
	path := testbed.WriteFile(t, dir, "config.yml", config)
	exporter := testbed.StartExporter(t, "--config.file", path, "--log.level=debug", "--web.enable-lifecycle", "--target", leaky(testbed.Reply(403, canary)))
	testbed.Eventually(t, patience, func() error {
		return exporter.Scrape(t).Select("inference_exporter_target_info", "runtime_version=0.5.18").Count(3)
	})
	shown := map[string]string{}
	for _, route := range []string{"/metrics", "/metrics/raw", "/", "/api/v1/status", "/sd"} {
		shown[route] = exporter.Get(t, route)
	}
	for _, name := range names {
		shown["page of "+name] = exporter.Get(t, "/explain?target="+name)
	}
	shown["explain"] = fmt.Sprint(testbed.Run(t, "", "explain", leaky(testbed.Reply(500, canary))), testbed.Run(t, "", "explain", leaky(testbed.Reply(200, busyPage))))
	shown["flag errors"] = fmt.Sprint(testbed.Run(t, "", "--target", "http://me:"+canary+"@host:port"), testbed.Run(t, "", "--gpustack.url", "ftp://me:"+canary+"@host"))
	testbed.WriteFile(t, dir, "config.yml", "targets: [{url: a, http_client: {authorization: "+canary+"}}]")
	shown["reload"] = requireStatus(t, http.StatusInternalServerError, http.MethodPost, exporter.URL("/-/reload"))
	exporter.Stop()
	shown["log"] = exporter.Log.String()
	for place, text := range shown {
		if at := strings.Index(text, canary); at >= 0 {
			t.Errorf("the %s shows: %s", place, text[max(0, at-300):at+len(canary)])
		}
	}
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--version"}, 0, "inference_exporter, version "},
		{[]string{"-h"}, 0, "--web.listen-address"},
		{[]string{"--config.check", "--target", "host:1"}, 0, "valid"},
		{[]string{"--config.check", "--config.file", "config/testdata/version1.yml", "--mappings.file", "mapping/testdata/version1.yaml"}, 0, "valid"},
		{[]string{"--config.check", "--web.config.file", testbed.WriteFile(t, dir, "web.yml", "nothing: 1")}, 1, "web.yml"},
		{[]string{"--config.file", testbed.WriteFile(t, dir, "c.yml", "targets:\n- {url: a, runtime: vlm}")}, 1, `c.yml:2: targets[0]: unknown runtime "vlm"; the runtimes are Dynamo, llama.cpp`},
		{[]string{"--mappings.file", "none.yml"}, 1, "none.yml: no such file"},
		{[]string{"--target", "a=h:1", "--target", "a=h:2"}, 1, `--target number 2: duplicate target name "a"`},
		{[]string{"--nothing"}, 1, "--nothing"},
		{[]string{"--web.listen-address", testbed.StartEngine(t, "", "").Listener.Addr().String()}, 1, "address already in use"},
	} {
		result := testbed.Run(t, "", test.args...)
		if result.Code != test.code || !strings.Contains(result.Stdout+result.Stderr, test.want) {
			t.Errorf("%v: got %+v", test.args, result)
		}
	}
}

func TestWithNoTargetsItSaysHowToAddOne(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t)
	testbed.Must(t, errors.Join(exporter.Logged("--target host:port"), exporter.Scrape(t).Select("inference_exporter_config_last_reload_successful").Is(1)))
}

func TestOneEngineNamedTwiceIsCountedOnce(t *testing.T) {
	t.Parallel()
	engine := testbed.StartEngine(t, busyPage, "")
	exporter := testbed.StartExporter(t, "--target=a="+engine.URL, "--target=b="+engine.URL+"/metrics")
	testbed.Must(t, errors.Join(exporter.Logged("target=b other=a"), exporter.Scrape(t).Select("gpustack:num_requests_running").Is(3)))
}

func TestDemo(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t, "demo")
	testbed.Eventually(t, patience, func() error { return exporter.Logged(exporter.URL("/metrics")) })
	testbed.Contains(t, exporter.Get(t, "/"), "The engines are simulated", "4 of 4 up")
	first := exporter.Scrape(t)
	for runtime, shards := range map[string]int{"vLLM": 3, "SGLang": 1, "TGI": 1} {
		testbed.Must(t, first.Select("gpustack:num_requests_running", "runtime="+runtime, "simulated=true").Count(shards))
	}
	testbed.Eventually(t, patience, func() error {
		if exporter.Scrape(t).Select("gpustack:progress_total").Sum() <= first.Select("gpustack:progress_total").Sum() {
			return errors.New("no progress")
		}
		return nil
	})
}
