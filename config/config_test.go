package config_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMistakesNameTheirPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	testbed.WriteFile(t, ".", "token", "s3cret\n")
	testbed.WriteFile(t, ".", "bom", "\uFEFFs3cret\n")
	testbed.WriteFile(t, ".", "utf16", "\xff\xfek\x00e\x00y\x00")
	testbed.WriteFile(t, ".", "empty", "\r\n")
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	manyLabels := "labels:\n"
	for i := range 1001 {
		manyLabels += fmt.Sprintf("  l%d: x\n", i)
	}
	const gpustack = "gpustack: {url: server}\n"
	for _, test := range []struct{ file, want string }{
		{"scrape:\n  timeuot: 5s", `c.yml:2: scrape: unknown key "timeuot"; the keys here are max_body_size, max_samples, timeout`},
		{"scrape: {timeout: 5}", `c.yml:1: scrape.timeout: "5" is not a duration; write it with a unit`},
		{"scrape: {timeout: 0s}", "c.yml:1: scrape.timeout: must be greater than 0"},
		{"scrape: {max_body_size: big}", `scrape.max_body_size: "big" is not a size`},
		{"scrape: {max_body_size: 2GiB}", "the limit of 1GiB"},
		{"scrape: {max_samples: many}", "scrape.max_samples: expected a whole number"},
		{"scrape: {max_samples: 200.000}", "scrape.max_samples: expected a whole number"},
		{"labels:\n  a:\u00a0b\n  c: d", "no-break space"},
		{"targets:\n- {url:http://me:s3cret@a:1}", `c.yml:2: targets[0]: put a space after "url:"`},
		{
			"targets:\n- url: a:1\n  http_client:\n    basic_auth: {password: a,s3cret}",
			"c.yml:4: targets[0].http_client.basic_auth: unknown key with no value",
		},
		{"targets:\n- url: a:1\n  http_client:\n    basic_auth: {password: *s3cret}", "c.yml:4: no anchor has this name"},
		{manyLabels, "c.yml:2: labels: more keys than the limit of 1000"},
		{"scrape: {}\nScrape: {}", `c.yml:2: key "scrape" is set twice`},
		{"labels: {a: b}\nlabels: {c: d}", `c.yml:2: key "labels" is already set on line 1`},
		{"labels: {a: b}\n---\nlabels: {c: d}", "c.yml:3: a second document"},
		{"labels:\n\ta: b", "c.yml:2: found character that cannot start any token"},
		{"labels:\n  my-label: b", `c.yml:2: labels: "my-label" is not a valid label name`},
		{"labels: {runtime: b}", `label "runtime" is set by the exporter`},
		{"labels: {engine_role: worker}", "engine_role must be frontend, prefill or decode"},
		{"targets:\n- url: ${NOT_SET_ANYWHERE}:1", "c.yml:2: targets[0].url: the environment variable NOT_SET_ANYWHERE is unset or empty"},
		{"labels:\n  a: ${NOT_SET_ANYWHERE}", "c.yml:2: labels.a: the environment variable NOT_SET_ANYWHERE is unset or empty"},
		{"version: 2", "c.yml:1: version: must be 1, the only version that this release reads"},
		{"targets:\n- url: ftp://me:s3cret@host", `c.yml:2: targets[0].url: the URL's scheme is "ftp"`},
		{"targets:\n- url: http://me:s3cret@host:port", "c.yml:2: targets[0].url: not a URL"},
		{"targets:\n- url: host:70000", "port must be from 1 to 65535"},
		{"targets:\n- url: unix://run/chat.sock", "a Unix socket needs its whole path"},
		{"targets:\n- url: unix:///" + strings.Repeat("a", 107), "limit of 107 bytes"},
		{"gpustack: {url: 'unix:///run/chat.sock'}", "it must be http or https"},
		{"targets:\n- url: 8000", "the URL has no host"},
		{"targets:\n- url: http:/host:8000", "the URL has no host"},
		{
			"targets:\n  - url: a:1\n    name: a\n  - url: b:1\n   name: b\n  - url: c:1\n",
			"c.yml:5: did not find expected '-' indicator; check the indent",
		},
		{"labels: {}\ntargets:\n- {url: a, name: b{c}}\n- url: d", "c.yml:3: did not find expected ',' or '}'; inside { } and [ ], quote"},
		{"targets:\n- url: a:1\n  http_client: {bearer_token_file: utf16}", "may be UTF-16 text"},
		{"targets:\n- url: a:1\n  http_client: {basic_auth: {password_file: empty}}", "password_file: empty is empty"},
		{"targets:\n- name: a", "c.yml:2: targets[0]: url is missing"},
		{
			"targets:\n- host:1",
			"c.yml:2: targets[0]: expected keys and values; the keys here are gpus, http_client, labels, max_running_requests, name",
		},
		{"targets:\n-\n", "targets[0]: the list item is empty"},
		{
			"targets:\n- {url: 'a:1', name: x}\n- {url: 'b:1', name: x}",
			`c.yml:3: targets[1]: duplicate target name "x", first used at c.yml:2`,
		},
		{
			"targets:\n- url: a:1\n  http_client:\n    authorization: {credentials_file: none}",
			"c.yml:4: targets[0].http_client.authorization.credentials_file: no such file",
		},
		{"targets:\n- url: a:1\n  http_client:\n    authorization: {credentials_file: bom}", "bom starts with a byte order mark"},
		{
			"targets:\n- url: a:1\n  http_client:\n    authorization: s3cret",
			"c.yml:4: targets[0].http_client.authorization: expected keys and values",
		},
		{"targets:\n- url: a:1\n  http_client: s3cret", "c.yml:3: targets[0].http_client: expected keys and values"},
		{
			"targets:\n- url: a:1\n  http_client:\n    proxy_url: http://me:s3cret@a:b",
			"c.yml:4: targets[0].http_client.proxy_url: not a valid value",
		},
		{
			"targets:\n- url: a:1\n  http_client:\n    tls_config: {ca: x, cafile: x}",
			`c.yml:4: targets[0].http_client.tls_config: unknown key "cafile"`,
		},
		{
			"targets:\n- url: a:1\n  http_client:\n    tls_config: {ca_file: none}",
			"c.yml:4: targets[0].http_client: unable to read CA cert",
		},
		{
			"targets:\n- url: a:1\n  http_client: {basic_auth: {password: s3cret}, authorization: {credentials: s3cret}}",
			"c.yml:3: targets[0].http_client: at most one of",
		},
		{"file_sd:", "c.yml:1: file_sd: files is missing"},
		{"registration: {token_file: none}", "registration.token_file: the token file cannot be read: no such file"},
		{"registration: {token_file: token, grace_period: 10s}", "grace_period: 10s is shorter than reap_timeout, which is 30s"},
		{"registration: {token_file: token, allowed_networks: [10.0.0.1]}", "registration.allowed_networks[0]: "},
		{"gpustack: {mappings: merge}", `gpustack.mappings: "merge" is not one of [overlay replace ignore]`},
		{"gpustack:", "gpustack: url is missing"},
		{"cleanup:", "cleanup: needs the gpustack section"},
		{"kubernetes:\n  pod_labels: {team: my.team}", `c.yml:2: kubernetes.pod_labels.team: "my.team" is not a valid label name`},
		{"kubernetes: {pod_labels: {team: }}", `pod_labels.team: "" is not a valid label name`},
		{"kubernetes: {pod_labels: {app: runtime}}", `label "runtime" is set by the exporter`},
		{"kubernetes: {pod_labels: {app: pod}}", `label "pod" is set by the exporter`},
		{"kubernetes: {pod_labels: {a: team, b: team}}", `pod_labels.b: label "team" already gets its value from a`},
		{"kubernetes: {pod_labels: [team]}", "pod_labels: expected keys and values"},
		{gpustack + "cleanup: {mode: delete}", "c.yml:2: cleanup.mode: delete needs docker.exclusive: true"},
		{gpustack + "cleanup: {mode: delete, kubernetes: {namespace: a}}", "delete needs kubernetes.namespace and kubernetes.node"},
		{gpustack + "cleanup: {docker: {}, kubernetes: {}}", "not both"},
		{bomb, "c.yml: its YAML aliases expand past the alias expansion limit"},
		{"labels: &a {b: *a}", "c.yml: its YAML aliases expand past the alias expansion limit"},
		{strings.Repeat("#\n", 3<<20), "c.yml: larger than the file size limit of 4 MiB"},
	} {
		_, err := config.Load(testbed.WriteFile(t, ".", "c.yml", test.file), config.Flags{})
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%.200s\n got %v\nwant %s", test.file, err, test.want)
		}
	}
}

func TestAFileAsPeopleSaveItEqualsTheCleanOne(t *testing.T) {
	const clean = "scrape: {timeout: 1500ms, max_body_size: 1MiB}\ntargets:\n- url: http://host:8000\n  version: '0.10'\n" +
		"  http_client: {authorization: {credentials: key}}\ngpustack: {url: 'http://server', mappings: replace}\n"
	want, err := config.Parse("c.yml", []byte(clean), config.Flags{})
	testbed.Must(t, err)
	if target := want.Targets[0]; target.Name != "host:8000" || !target.HTTPClient.FollowRedirects || want.Scrape.MaxBodySize != 1<<20 {
		t.Errorf("got %+v and %+v", target, want.Scrape)
	}
	for name, file := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"other spelling": strings.NewReplacer("1500ms", "1.5S", "1MiB", "1 mb",
			"http://host:8000", "HOST:8000/", "'0.10'", "0.10").Replace(clean),
		"other case":     strings.NewReplacer("targets", "Targets", "authorization", "Authorization", "replace", "REPLACE").Replace(clean),
		"document marks": clean + "---\n\n",
	} {
		if got, err := config.Parse("c.yml", []byte(file), config.Flags{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOnlyATargetsHostComesFromTheEnvironment(t *testing.T) {
	t.Setenv("HOST_IP", "10.0.0.7")
	t.Setenv("HOST_IPV6", "fd00::7")
	for address, want := range map[string]string{
		"${HOST_IP}:8000":                    "http://10.0.0.7:8000",
		"HTTPS://[${HOST_IPV6}]:8000":        "https://[fd00::7]:8000",
		"${HOST_IP}:1/metrics?of=${HOST_IP}": "http://10.0.0.7:1/metrics?of=${HOST_IP}",
	} {
		c, err := config.Load(testbed.WriteFile(t, t.TempDir(), "c.yml", "targets: [{url: '"+address+"'}]"), config.Flags{})
		testbed.Must(t, err)
		if got := c.Targets[0].URL.String(); got != want {
			t.Errorf("%s gives %s, want %s", address, got, want)
		}
	}
}

func TestFlagsWinAndTargetsAdd(t *testing.T) {
	t.Setenv("CLUSTER", "prod")
	dir := t.TempDir()
	file := "labels: {cluster_name: 'eu-${CLUSTER}'}\ntargets: [{url: 'a:1'}]\n" +
		"gpustack: {url: old, token_file: t, write_version: false}\nfile_sd: {files: t/*.json}\n"
	c, err := config.Load(testbed.WriteFile(t, dir, "c.yml", file), config.Flags{
		Targets: []string{"ns/pod=b:2", "c:3/metrics?model=m", "[::1]:4"}, GPUStackURL: "https://new", GPUStackTokenFile: "token",
	})
	testbed.Must(t, err)
	var got []string
	for _, target := range c.Targets {
		got = append(got, target.Name+" "+target.URL.String())
	}
	got = append(got, c.GPUStack.URL.String(), c.GPUStack.TokenFile, c.FileSD.Files[0], string(c.Labels["cluster_name"]))
	want := []string{"a:1 http://a:1", "ns/pod http://b:2", "c:3 http://c:3/metrics?model=m", "[::1]:4 http://[::1]:4",
		"https://new", "token", filepath.Join(dir, "t/*.json"), "eu-prod"}
	if !reflect.DeepEqual(got, want) || c.GPUStack.WriteVersion || c.GPUStack.ResyncInterval != 30*time.Second || c.Cleanup != nil {
		t.Errorf("got %q and %+v", got, c.GPUStack)
	}
}

func TestAPasswordIsNotTakenForATargetsName(t *testing.T) {
	_, err := config.Load("", config.Flags{Targets: []string{"me:s3cret==@host:1"}})
	if err == nil || !strings.Contains(err.Error(), "http://") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v", err)
	}
	_, err = config.Load("", config.Flags{Targets: []string{"http://me:s3cret==@host:1", "qwen:7b=http://me:s3cret@host:2", "qwen:8b=host:3"}})
	testbed.Must(t, err)
}

// The file of format version 1 that uses every key must open in every later release.
func TestFormatVersion1(t *testing.T) {
	c, err := config.Load("testdata/version1.yml", config.Flags{})
	testbed.Must(t, err)
	got := fmt.Sprintf("%v %v %s %s %s %v %v %v %v %v", c.Labels, c.Scrape, c.Targets[0].VersionURL,
		c.Targets[0].HTTPClient.Authorization.CredentialsFile,
		c.Kubernetes.Namespaces, c.Registration.AllowedNetworks, c.GPUStack.Mappings, c.GPUStack.ResyncInterval,
		*c.Cleanup.Docker, c.Cleanup.BenchmarkGracePeriod)
	const want = `{cluster_name="prod"} {4s 16777216 100000} http://127.0.0.1:8001 testdata/key.txt ` +
		`[serving] [10.0.0.0/8] replace 1m0s {unix:///run/podman/podman.sock true} 1h0m0s`
	if got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}
