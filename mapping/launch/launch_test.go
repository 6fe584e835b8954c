package launch_test

import (
	"fmt"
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

// describeLaunch is such as "vLLM 8000", with the host if one is given, and empty for no engine.
func describeLaunch(runtime *launch.Runtime, args, environment []string) string {
	if runtime == nil {
		return ""
	}
	launch := runtime.Read(args, environment)
	if launch.Host.IsValid() {
		return fmt.Sprint(runtime.Name, " ", launch.Port, " ", launch.Host)
	}
	return fmt.Sprint(runtime.Name, " ", launch.Port)
}

func TestCommandLinesOfProcesses(t *testing.T) {
	set := builtinWith(t, "{}")
	for line, want := range map[string]string{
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
		"PORT=81 llama-server":                                               "llama.cpp 8080",
		"llama-server --port 70000":                                          "llama.cpp 0",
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
	} {
		var environment []string
		args := strings.Fields(line)
		for len(args) > 0 && strings.Contains(args[0], "=") {
			environment, args = append(environment, args[0]), args[1:]
		}
		if got := describeLaunch(set.Launches().OfProcess(args), args, environment); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestCommandLinesOfContainers(t *testing.T) {
	set, environment := builtinWith(t, "{}"), []string{"P=82"}
	const script = "# vllm serve\nprobe --port 1 && exec vllm serve \\\n --port '81' 2>&1; x --port 2"
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"an entrypoint script": {[]string{"/opt/nvidia/nvidia_entrypoint.sh", "tritonserver"}, "Triton 8002"},
		"TGI's own script":     {[]string{"/tgi-entrypoint.sh", "--port", "81"}, "TGI 81"},
		"an init and env":      {[]string{"/usr/bin/tini", "--", "env", "A=b", "uv", "run", "vllm", "serve"}, "vLLM 8000"},
		"a script":             {[]string{"bash", "-lc", script}, "vLLM 81"},
		"quotes":               {[]string{"sh", "-c", `llama-server --chat-template "<|a|>; --port 1" --port 81`}, "llama.cpp 81"},
		"a variable":           {[]string{"sh", "-c", `vllm serve --port "$P"`}, "vLLM 82"},
		"its fallback":         {[]string{"sh", "-c", "vllm serve --port ${Q:-83}"}, "vLLM 83"},
		"an unknown variable":  {[]string{"sh", "-c", "Q=1; vllm serve --port $Q"}, "vLLM 0"},
		"a mention":            {[]string{"sh", "-c", "echo vllm serve; ssh host vllm serve"}, ""},
		"a benchmark":          {[]string{"/entrypoint.sh", "vllm", "bench", "serve"}, ""},
	} {
		runtime, command := set.Launches().OfContainer(test.args, environment)
		if got := describeLaunch(runtime, command, environment); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestImages(t *testing.T) {
	set := builtinWith(t, "{}")
	for image, want := range map[string]string{
		"vllm/vllm-openai": "vLLM 8000",
		"mirror.example:5000/vllm/vllm-openai:v0.11.0":    "vLLM 8000",
		"ollama/ollama@sha256:0123":                       "Ollama 11434",
		"registry.example/ggml-org/llama.cpp:server-cuda": "llama.cpp 8080",
		"registry.example/ggml-org/llama.cpp:light":       "",
		"notollama/ollama":                                "",
		"ollama/ollama-webui":                             "",
	} {
		if got := describeLaunch(set.Launches().OfImage(image), nil, nil); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func TestAUsersFileChangesOnlyTheDiscoverKeysThatItGives(t *testing.T) {
	set := builtinWith(t, "runtimes: [{name: vllm, discover: {commands: [python serve.py], port: {default: 81}}}]")
	for line, want := range map[string]string{"python3 /app/serve.py": "vLLM 81", "python3 serve.py --port 82": "vLLM 82", "vllm serve": ""} {
		if args := strings.Fields(line); describeLaunch(set.Launches().OfProcess(args), args, nil) != want {
			t.Errorf("%s is not %q", line, want)
		}
	}
	if set.Launches().OfImage("vllm/vllm-openai") == nil {
		t.Error("the built-in images are lost")
	}
}

func TestMistakesUnderDiscoverAreNamed(t *testing.T) {
	for section, want := range map[string]string{
		"commands: ['*']":          "discover.commands[0]: expected a program",
		"commands: [python]":       "discover.commands[0]: expected a program",
		"images: ['*']":            "discover.images[0]: expected an image",
		"port: {default: 70000}":   "discover.port.default: must be from 1 to 65535",
		"port: {flags: [port]}":    `discover.port.flags[0]: "port" is not a flag`,
		"port: 8000":               "discover.port: expected keys and values",
		"skip: [{flags: [--off]}]": "discover.skip[0]: reason is missing",
	} {
		layer, err := mapping.Parse("mine.yaml", []byte("runtimes: [{name: a, discover: {"+section+"}}]"))
		testbed.Must(t, err)
		if _, err := mapping.New(mapping.Options{}, layer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}

func FuzzCommandLine(f *testing.F) {
	set := builtinWith(f, "{}")
	f.Add("sh\x00-c\x00exec vllm serve --port ${P:-1} 'a;b' # c", "P=2")
	f.Add("tini\x00--\x00python\x00-X\x00dev\x00ollama\x00serve", "OLLAMA_HOST=http://[::1]:80/")
	f.Fuzz(func(t *testing.T, line, variable string) {
		runtime, command := set.Launches().OfContainer(strings.Split(line, "\x00"), []string{variable})
		if runtime != nil && set.Launches().OfProcess(command) != runtime {
			t.Errorf("%q is %s's, but its own command %q is not", line, runtime.Name, command)
		}
		describeLaunch(runtime, command, []string{variable})
	})
}
