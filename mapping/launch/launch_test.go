package launch_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func builtinWith(t testing.TB, file string) *mapping.Set {
	t.Helper()
	layer, err := mapping.Parse("mine.yaml", []byte(file))
	testbed.Must(t, err)
	set, err := mapping.New(mapping.Options{}, mapping.Builtin(), layer)
	testbed.Must(t, err)
	return set
}

var testedApart = []string{launch.LeastMaxRunning, launch.EnablesMetrics, launch.EnablesIdleLoad, launch.Tuning}

// describe is such as "vLLM 8000", followed by whatever else the launch tells. A guess has a question mark.
func describe(launches ...launch.Launch) string {
	var words []string
	add := func(isTold bool, word string) {
		if isTold {
			words = append(words, word)
		}
	}
	for _, l := range launches {
		add(l.IsGuess, "?")
		add(true, l.Runtime.Name)
		for _, e := range l.Endpoints {
			add(e.Ports != nil, strings.ReplaceAll(strings.Trim(fmt.Sprint(e.Ports), "[]"), " ", "|"))
			add(e.Ports == nil && e.Socket == "", "no port")
			add(e.Host.IsValid(), e.Host.String())
			add(e.Socket != "", e.Socket)
			add(e.TLS, "tls")
			add(e.Path != "", e.Path)
		}
		add(l.Role != "", l.Role)
		add(l.IsFollower, "follows "+l.Model)
		add(l.Skip != "", "skipped")
		for _, flag := range l.Flags {
			add(flag.Runtime == l.Runtime.Name && !slices.Contains(testedApart, flag.Key), fmt.Sprint(flag.Key, "=", flag.Value))
		}
	}
	return strings.Join(words, " ")
}

// describeProcess takes any variables first, as a shell does.
func describeProcess(set *mapping.Set, line string) string {
	command := launch.Command{Args: strings.Fields(line)}
	for len(command.Args) > 0 && strings.Contains(command.Args[0], "=") {
		command.Environment, command.Args = append(command.Environment, command.Args[0]), command.Args[1:]
	}
	if started, isEngine := set.Launches().OfProcess(command); isEngine {
		return describe(started)
	}
	return ""
}

func wantProcesses(t *testing.T, lines map[string]string) {
	t.Helper()
	set := builtinWith(t, "{}")
	for line, want := range lines {
		if got := describeProcess(set, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestCommandLinesOfProcesses(t *testing.T) {
	wantProcesses(t, map[string]string{
		"/opt/env/bin/python3.11 /opt/env/bin/vllm serve m":                   "vLLM 8000",
		"python -u -X dev -m vllm.entrypoints.openai.api_server --port=81":    "vLLM 81",
		"vllm serve m --port 1 --data-parallel-rpc-port 2 --port 3 --host ::": "vLLM 3 ::",
		"vllm serve m --omni":                                                "vLLM-Omni 8000",
		"python3 -m sglang.launch_server --nccl-port 1":                      "SGLang 30000",
		"python3 /usr/bin/sglang serve --port 81":                            "SGLang 81",
		"python3 /usr/bin/lmdeploy serve api_server m --server-port 81":      "LMDeploy 81",
		"python3 /usr/bin/trtllm-serve m":                                    "TensorRT-LLM 8000",
		"/opt/tritonserver/bin/tritonserver --http-port=1 --metrics-port=81": "Triton 81",
		"PORT=80 text-generation-launcher --master-port 1":                   "TGI 80",
		"PORT=80 text-embeddings-router-80 -p 81":                            "TEI 81",
		"mistralrs serve -m m":                                               "mistral.rs 1234",
		"LLAMA_ARG_PORT=81 LLAMA_ARG_HOST=10.0.0.1 ./llama-server":           "llama.cpp 81 10.0.0.1",
		"PORT=81 llama-server":                                               "llama.cpp 9931|8080",
		"llama-server --port 70000":                                          "llama.cpp no port",
		"ollama serve":                                                       "Ollama 11434",
		"OLLAMA_HOST=0.0.0.0 ollama serve":                                   "Ollama 11434 0.0.0.0",
		`OLLAMA_HOST=":81" ollama start`:                                     "Ollama 81",
		"OLLAMA_HOST=http://[::1]:81/ ollama serve":                          "Ollama 81 ::1",
		"OLLAMA_HOST=[::] ollama serve":                                      "Ollama 11434 ::",
		"OLLAMA_HOST=http://gpu-1 ollama serve":                              "Ollama 80",
		"grep vllm serve":                                                    "",
		"vim llama-server":                                                   "",
		"tail -f /var/log/llama-server":                                      "",
		"docker run vllm/vllm-openai vllm serve m":                           "",
		"ssh host vllm serve m":                                              "",
		"sudo vllm serve m":                                                  "",
		"sh -c llama-server":                                                 "",
		"python -c llama-server":                                             "",
		"python bench.py vllm serve":                                         "",
		"python /bin/vllm bench serve --port 8000":                           "",
		"python -m sglang.bench_serving --port 30000":                        "",
		"ollama runner --port 40000":                                         "",
		"ollama run llama3":                                                  "",
		"lmdeploy serve proxy":                                               "",
		"python":                                                             "",
		"":                                                                   "",
	})
}

func TestProgramsUnderAnotherName(t *testing.T) {
	wantProcesses(t, map[string]string{
		"/opt/llama/llama-server-4f2a9c1 --port 9503 --metrics -m chat.gguf": "? llama.cpp 9503",
		"./b6500 -m chat.gguf --metrics":                                     "? llama.cpp 9931|8080",
		"ik_llama_server --model chat.gguf --port 81":                        "? llama.cpp 81",
		"com.docker.llama-server --metrics --model m --host runner-0.sock":   "? llama.cpp runner-0.sock",
		"llama serve -hf org/m":                                              "llama.cpp 9931|8080",
		"llama server --fim-qwen-3b-default":                                 "llama.cpp 8012",
		"python3 /nix/store/x/bin/.vllm-wrapped serve m":                     "? vLLM 8000",
		"python /src/vllm/entrypoints/openai/api_server.py --port 81":        "vLLM 81",
		"python -m acme.vendor.sglang.launch_server":                         "SGLang 30000",
		"python -msglang.launch_server":                                      "SGLang 30000",
		"ollama-linux-amd64 serve":                                           "? Ollama 11434",
		"llama-server-exporter --port 9100":                                  "",
		"python -m llama_cpp.server --model a.gguf":                          "",
		"vllm serve --help=all":                                              "",
		"python /bin/vllm-router":                                            "? production-stack router 8001",
		"llama-bench -m chat.gguf":                                           "",
		"llama cli -m chat.gguf":                                             "",
		"python /src/lmdeploy/serve/openai/api_server.py":                    "",
	})
}

func TestFlagsThatMoveThePage(t *testing.T) {
	const ranks = "vllm serve m --port 8200 --data-parallel-size 8 --data-parallel-multi-port-external-lb --data-parallel-supervisor-port 8208"
	wantProcesses(t, map[string]string{
		"vllm serve m --uds /run/llm/chat.sock --port 81":           "vLLM /run/llm/chat.sock",
		"vllm serve m --ssl-certfile c --ssl-keyfile k":             "vLLM 8000 tls",
		"vllm serve m --ssl-certfile= --root-path /llm":             "vLLM 8000",
		"llama-server --port 81 --api-prefix /llm/":                 "llama.cpp 81 /llm/metrics",
		"LLAMA_ARG_SSL_CERT_FILE=c llama-server --port 81":          "llama.cpp 81 tls",
		"llama-server --port 81 --host 10.0.0.1,a.sock":             "llama.cpp 81 10.0.0.1",
		"python -m sglang.launch_server --port 81 --grpc-mode":      "SGLang 82",
		"sglang serve --grpc-mode --smg-http-sidecar-port 9":        "SGLang 9",
		"DYN_HTTP_SVC_METRICS_PATH=stats python -m dynamo.frontend": "Dynamo 8000 /stats",
		"DYN_HTTP_PORT=1 python -m dynamo.frontend --http-port 81":  "Dynamo 81",
		"DYN_SYSTEM_PORT=8081 python -m dynamo.vllm --model chat":   "Dynamo worker 8081",
		"DYN_SYSTEM_PORT=-1 python -m dynamo.sglang --port 81":      "Dynamo worker no port",
		"python -m dynamo.trtllm":                                   "Dynamo worker no port",
		ranks + " --data-parallel-size-local 4":                     "vLLM 8200 8201 8202 8203",
		ranks + " -dpl 100000":                                      "vLLM skipped",
		"vllm serve m --data-parallel-size-local 4":                 "vLLM 8000",
		"vllm serve m --grpc":                                       "vLLM skipped",
		"tritonserver --allow-metrics=False":                        "Triton skipped",
		"tritonserver --allow-metrics=true":                         "Triton 8002",
		"vllm serve org/m --headless":                               "vLLM follows org/m",
		"vllm serve m --served-model-name a b --api-server-count 0": "vLLM follows a",
		"sglang serve --model-path m --node-rank 1":                 "SGLang follows m",
		"sglang serve --node-rank 1 --enable-metrics":               "SGLang 30000",
		"sglang serve --node-rank 0":                                "SGLang 30000",
		"vllm serve m --api-server-count 4":                         "vLLM 8000",
	})
}

func TestRoles(t *testing.T) {
	const transfer = "vllm serve m --kv-transfer-config "
	wantProcesses(t, map[string]string{
		transfer + `{"kv_connector":"NixlConnector","kv_role":"kv_producer"}`:          "vLLM 8000 prefill",
		transfer + `{"kv_role":"kv_consumer","kv_connector":"P2pNcclConnector"}`:       "vLLM 8000 decode",
		transfer + `{"kv_connector":"NixlConnector","kv_role":"kv_both"}`:              "vLLM 8000",
		transfer + `{"kv_connector":"MooncakeStoreConnector","kv_role":"kv_producer"}`: "vLLM 8000",
		transfer + `{"kv_role":"kv_both","extra":{"kv_role":"kv_producer"}}`:           "vLLM 8000",
		transfer + `{"kv_role":`:                                                              "vLLM 8000",
		"vllm serve m --kv_transfer_config.kv_role=kv_producer":                               "vLLM 8000 prefill",
		"sglang serve --disaggregation-mode decode":                                           "SGLang 30000 decode",
		"DYN_SYSTEM_PORT=81 python -m dynamo.vllm --disaggregation-mode prefill":              "Dynamo worker 81 prefill",
		"DYN_SYSTEM_PORT=81 python -m dynamo.trtllm --disaggregation-mode=prefill_and_decode": "Dynamo worker 81",
		"lmdeploy serve api_server m --role Prefill":                                          "LMDeploy 23333 prefill",
		"trtllm-serve m --server_role generation":                                             "TensorRT-LLM 8000 decode",
	})
}

func TestAnEnginesConfigFile(t *testing.T) {
	const vllm, secret = "vllm serve --config serve.yaml", "sk-CANARY"
	set := builtinWith(t, "{}")
	for name, test := range map[string]struct {
		line, content, want, doubt string
		isEdited                   bool
	}{
		"its keys":             {content: "port: 8123\nmax_num_seqs: 4\nssl-certfile: c", want: "vLLM 8123|8000 tls max_running_requests=4"},
		"saved on Windows":     {content: "\uFEFFport: \"8123\"\r\n\r\nhost: ::1\r\n", want: "vLLM 8123|8000 ::1"},
		"a key twice":          {content: "port: 1\nport: 8123", want: "vLLM 8123|8000"},
		"the command line":     {line: vllm + " --port 81", content: "port: 8123", want: "vLLM 81"},
		"false and null":       {content: "headless: no\ngrpc: false\nuds: null", want: "vLLM 8000"},
		"a follower":           {content: "headless: true\nserved-model-name: [a, b]", want: "vLLM follows a"},
		"a nested role":        {content: "kv-transfer-config: {kv_role: kv_producer}", want: "vLLM 8000 prefill"},
		"a role in JSON":       {content: `kv_transfer_config: '{"kv_role": "kv_consumer"}'`, want: "vLLM 8000 decode"},
		"edited since":         {content: "port: 8123\nmax-num-seqs: 4", isEdited: true, want: "vLLM 8123|8000"},
		"MindIE's":             {line: "./bin/mindieservice_daemon", content: `{"ServerConfig": {"port": 1, "metricsPort": 81}}`, want: "MindIE 81|1027"},
		"broken":               {content: "api-key: *" + secret, want: "vLLM 8000", doubt: "not YAML"},
		"past the limit":       {content: "port: 8123\n" + strings.Repeat("#", 4<<20), want: "vLLM 8000", doubt: "limit of 4 MiB"},
		"one that is not read": {want: "vLLM 8000", doubt: "no such file"},
		"a secret as the port": {content: "port: " + secret, want: "vLLM no port", doubt: "without a fixed port"},
	} {
		readFile := func(string) (launch.File, error) {
			if test.content == "" {
				return launch.File{}, errors.New("no such file")
			}
			return launch.File{Content: []byte(test.content), IsEdited: test.isEdited}, nil
		}
		started, _ := set.Launches().OfProcess(launch.Command{Args: strings.Fields(cmp.Or(test.line, vllm)), ReadFile: readFile})
		if got, all := describe(started), fmt.Sprint(started); got != test.want || !strings.Contains(all, test.doubt) || strings.Contains(all, secret) {
			t.Errorf("%s: got %q of %s, want %q and the doubt %q", name, got, all, test.want, test.doubt)
		}
	}
}

func TestAUsersFileChangesOnlyTheDiscoverKeysThatItGives(t *testing.T) {
	set := builtinWith(t, "runtimes: [{name: vllm, discover: {commands: [python serve.py], renamed: [], port: {default: 81}}}]")
	for line, want := range map[string]string{"python3 /app/serve.py": "vLLM 81", "python3 serve.py --port 82": "vLLM 82", "vllm serve": ""} {
		if got := describeProcess(set, line); got != want {
			t.Errorf("%s is %q, want %q", line, got, want)
		}
	}
	if set.Launches().OfContainer(launch.Container{Image: "vllm/vllm-openai"}) == nil || !set.Launches().IsManager([]string{"/app/llama-swap"}) {
		t.Error("the built-in images or managers are lost")
	}
}

func TestMistakesUnderDiscoverAreNamed(t *testing.T) {
	for section, want := range map[string]string{
		"commands: ['*']":                 "discover.commands[0]: expected a program",
		"commands: [python]":              "discover.commands[0]: expected a program",
		"images: ['*']":                   "discover.images[0]: expected an image",
		"port: {default: 70000}":          "discover.port.default: must be from 1 to 65535",
		"port: {flags: [port]}":           `discover.port.flags[0]: "port" is not a flag`,
		"port: 8000":                      "discover.port: expected keys and values",
		"roles: [{role: decoder}]":        "discover.roles[0]: role must be",
		"port: {presets: [{default: 0}]}": "discover.port.presets[0].default: must be from",
		"skip: [{flags: [--off]}]":        "discover.skip[0]: reason is missing",
	} {
		layer, err := mapping.Parse("mine.yaml", []byte("runtimes: [{name: a, discover: {"+section+"}}]"))
		testbed.Must(t, err)
		if _, err := mapping.New(mapping.Options{}, layer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}
