package launch_test

import (
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func TestWhatIsBehindAWrapper(t *testing.T) {
	set := builtinWith(t, "{}")
	for line, want := range map[string]string{
		"/opt/nvidia/nvidia_entrypoint.sh tritonserver":                       "Triton 8002",
		"/tgi-entrypoint.sh --port 81":                                        "TGI 81",
		"/usr/bin/tini -g -- env LLAMA_ARG_PORT=81 nice -n 5 llama-server":    "llama.cpp 81",
		"uv run --with flashinfer vllm serve m":                               "vLLM 8000",
		"gosu app conda run -n llm --no-capture-output vllm serve m":          "vLLM 8000",
		"srun --gpus=4 apptainer exec --nv vllm.sif vllm serve m --port 81":   "vLLM 81",
		"mpirun -np 2 trtllm-llmapi-launch trtllm-serve m":                    "TensorRT-LLM 8000",
		"timeout 1d numactl --membind=0 ./b6500 --metrics -m a.gguf --port 1": "? llama.cpp 1",
		"/entrypoint.sh vllm bench serve":                                     "",
		"timeout 5 pgrep llama-server":                                        "",
		"ray symmetric-run --address head:6379 -- vllm serve m":               "",
	} {
		if got := describe(set.Launches().OfContainer(launch.Container{Command: launch.Command{Args: strings.Fields(line)}})...); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// scripts run with P=82, RANK=1 and a SECRET whose value is not known, and with the parameters --max-num-seqs 4.
var scripts = map[string]struct{ script, want string }{
	"comments and other commands": {"# vllm serve\nprobe --port 1 && exec vllm serve \\\n --port '81' 2>&1; x --port 2", "vLLM 81"},
	"quotes":                      {`llama-server --chat-template "<|a|>; --port 1" --port 81`, "llama.cpp 81"},
	"JSON in quotes":              {`vllm serve m --kv-transfer-config "{\"kv_role\": \"kv_producer\"}"`, "vLLM 8000 prefill"},
	"a variable":                  {`vllm serve --port "$P"`, "vLLM 82"},
	"its fallback":                {"vllm serve --port ${Q:-83}", "vLLM 83"},
	"the script's own variable":   {"Q=$((P + RANK)); vllm serve --port=$Q", "vLLM 83"},
	"a variable for the engine":   {"export DYN_SYSTEM_PORT=81; python3 -m dynamo.vllm & DYN_SYSTEM_PORT=82 python3 -m dynamo.vllm", "Dynamo worker 81 Dynamo worker 82"},
	"one that is not exported":    {"LLAMA_ARG_PORT=81; llama-server", "llama.cpp 9931|8080"},
	"flags in a variable":         {`A="--port 81"; A="$A --max-num-seqs 2"; vllm serve m $A`, "vLLM 81 max_running_requests=2"},
	"flags in an array":           {`A=(--port 81); A+=(--headless); vllm serve m "${A[@]}"`, "vLLM follows m"},
	"a command's output":          {"vllm serve --port $(shuf -n1 -i1-9)", "vLLM no port"},
	"arithmetic on a secret":      {"vllm serve --port $((8000 + SECRET))", "vLLM no port"},
	"a nested shell":              {`exec env P=81 sh -ec 'vllm serve --port $P'`, "vLLM 81"},
	"a function":                  {`start() { vllm serve m --port "$1" & }; start 81; start 82; wait`, "vLLM 81 vLLM 82"},
	"a loop":                      {"for i in {0..1}; do vllm serve m --port 800$i & done; wait", "vLLM 8000 vLLM 8001"},
	"a loop over seq":             {"N=2; for i in $(seq 0 $((N-1))); do vllm serve m --port $((8200+i)) & done", "vLLM 8200 vLLM 8201"},
	"a loop as in C":              {"p=81; for ((i=1; i<=2; i++)); do time vllm serve m --port $p & ((p+=i)); done", "vLLM 81 vLLM 82"},
	"every variable exported":     {"set -a; LLAMA_ARG_PORT=81; llama-server", "llama.cpp 81"},
	"a look at its flags":         {"if vllm serve --help | grep -q x; then :; fi; vllm serve m --port 81", "vLLM 81"},
	"a branch beside a server":    {"if [ -f a ]; then vllm serve a & else vllm serve b & fi; vllm serve c --port 81", "vLLM 8000 vLLM 81"},
	"a value that squares":        {"A=aaaaaaaaaaaaaaaaaaaa" + strings.Repeat("; A=${A//a/$A}", 9) + "; vllm serve", "vLLM 8000"},
	"a restart loop":              {"while true; do ollama serve | tee log; done", "Ollama 11434"},
	"a first run that ends":       {"ollama serve & ollama pull m; kill $!; exec ollama serve", "Ollama 11434"},
	"a follower's branch":         {`if [ "$RANK" = 0 ]; then vllm serve m; else vllm serve m --headless; fi`, "vLLM follows m"},
	"a follower's early exec":     {`[[ $RANK -gt 0 ]] && exec vllm serve m --headless; exec vllm serve m`, "vLLM follows m"},
	"a case":                      {`case $RANK in 0) vllm serve m;; *) vllm serve m --port 81;; esac`, "vLLM 81"},
	"a branch that is not known":  {`if [ "$(hostname)" != a ]; then vllm serve m --headless; else vllm serve m; fi`, "vLLM 8000"},
	"branches with two roles":     {`if [ "$SECRET" = a ]; then sglang serve --disaggregation-mode prefill; else sglang serve --disaggregation-mode decode; fi`, "SGLang 30000"},
	"flags added in a branch":     {`A="--port 81"; if [ -f /gpu ]; then A="$A --max-num-seqs 2"; fi; vllm serve m $A`, "vLLM 81"},
	"a guard that exits":          {`[ -d /models ] || exit 1; vllm serve a & vllm serve b --port 81`, "vLLM 8000 vLLM 81"},
	"under eval, as in KServe": {
		"V=$(vllm --version | tail -1)\nif [ -f /etc/roce ]; then\n for d in /sys/class/*; do echo \"$d\"; done\nfi\n" +
			`eval "exec vllm serve /mnt/models --served-model-name "a" --port 8001 ${EXTRA} --ssl-certfile tls.crt $@"`,
		"vLLM 8001 tls max_running_requests=4",
	},
	"a here-document":            {"cat <<E\nvllm serve m\nE", ""},
	"a mention":                  {"echo vllm serve; ssh host vllm serve", ""},
	"a value that doubles":       {"A=x" + strings.Repeat("; A=$A$A", 100) + "; vllm serve", ""},
	"a function with no end":     {"f() { f; f; }; f", ""},
	"a script that evals itself": {`A='eval $A; sh -c "$A"'; export A; eval $A`, ""},
}

func containerWith(script string) launch.Container {
	return launch.Container{Command: launch.Command{
		Args: []string{"/bin/bash", "-lc", script, "--", "--max-num-seqs", "4"}, Environment: []string{"P=82", "RANK=1", "SECRET=" + launch.Unknown},
	}}
}

func TestScripts(t *testing.T) {
	set := builtinWith(t, "{}")
	for name, test := range scripts {
		if got := describe(set.Launches().OfContainer(containerWith(test.script))...); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestImages(t *testing.T) {
	set := builtinWith(t, "{}")
	for image, want := range map[string]string{
		"vllm/vllm-openai": "? vLLM 8000",
		"mirror.example:5000/vllm/vllm-openai:v0.11.0":    "? vLLM 8000",
		"ollama/ollama@sha256:0123":                       "? Ollama 11434",
		"registry.example/ggml-org/llama.cpp:server-cuda": "? llama.cpp 9931|8080",
		"registry.example/ggml-org/llama.cpp:light":       "",
		"notollama/ollama":                                "",
		"ollama/ollama-webui":                             "",
	} {
		if got := describe(set.Launches().OfContainer(launch.Container{Image: image})...); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func FuzzContainer(f *testing.F) {
	set := builtinWith(f, "{}")
	for _, test := range scripts {
		f.Add(test.script, "port: 81")
	}
	f.Add("vllm serve --config c --kv-transfer-config '{}'", "kv-transfer-config: {kv_role: [a]}")
	f.Fuzz(func(t *testing.T, script, config string) {
		container := containerWith(script)
		container.PartialEnvironment = len(config)%2 == 0
		launches := set.Launches().OfContainer(container)
		readFile := func(string) (launch.File, error) { return launch.File{Content: []byte(config)}, nil }
		if started, isEngine := set.Launches().OfProcess(launch.Command{Args: strings.Fields(script), ReadFile: readFile}); isEngine {
			launches = append(launches, started)
		}
		for _, l := range launches {
			if hasServers := l.Endpoints != nil; hasServers == (l.IsFollower || l.Skip != "") {
				t.Errorf("%+v has both servers and a reason for none, or neither", l)
			}
		}
	})
}
