package launch_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func TestADefaultLimitIsTakenOnlyFromALaunchThatWasReadWhole(t *testing.T) {
	set := builtinWith(t, "{}")
	reader := set.Launches()
	process := func(line string, file launch.File, err error) []launch.Flag {
		started, _ := reader.OfProcess(launch.Command{Args: strings.Fields(line), ReadFile: func(string) (launch.File, error) { return file, err }})
		return started.Flags
	}
	container := func(image, line string, followsEntrypoint bool) []launch.Flag {
		c := launch.Container{Image: image, Runtime: &set.Runtime("vLLM").Launch, EntrypointUnknown: followsEntrypoint}
		c.Args = strings.Fields(line)
		return reader.OfContainer(c)[0].Flags
	}
	const withConfig, image = "vllm serve --config c", "vllm/vllm-openai"
	for name, c := range map[string]struct {
		flags     []launch.Flag
		isDefault bool
	}{
		"no flags":                      {process("vllm serve m", launch.File{}, nil), true},
		"a limit":                       {process("vllm serve m --max-num-seqs 8", launch.File{}, nil), false},
		"a limit that is no number":     {process("vllm serve m --max-num-seqs 1k", launch.File{}, nil), false},
		"a config with no limit":        {process(withConfig, launch.File{Content: []byte("port: 81")}, nil), true},
		"a config with a limit":         {process(withConfig, launch.File{Content: []byte("max_num_seqs: 8")}, nil), false},
		"a config that was edited":      {process(withConfig, launch.File{Content: []byte("port: 81"), IsEdited: true}, nil), false},
		"a config that cannot be read":  {process(withConfig, launch.File{}, errors.New("no rights")), false},
		"arguments for its own image":   {container(image, "--model m", true), true},
		"an argument that is unknown":   {container(image, "--model m "+launch.Unknown, true), false},
		"a script in its own image":     {container(image, "/start --model m", false), false},
		"arguments for another's image": {container("team/serving", "--model m", true), false},
		"GPUStack's parameters":         {reader.DefaultsOf("vllm", []string{"--max-model-len=8192"}), true},
		"those with a limit":            {reader.DefaultsOf("vLLM", []string{"--max-num-seqs 8"}), false},
		"those of another backend":      {reader.DefaultsOf("SGLang", nil), false},
	} {
		if got := slices.Contains(c.flags, launch.Flag{Runtime: "vLLM", Key: launch.LeastMaxRunning, Value: 256}); got != c.isDefault {
			t.Errorf("%s: got %v", name, c.flags)
		}
	}
}

func TestSlotsThatShareAKVCache(t *testing.T) {
	wantProcesses(t, map[string]string{
		"llama-server --port 1 -np 8 -kvu":                "llama.cpp 1 max_running_requests=8 shared_kv_cache=1",
		"LLAMA_ARG_KV_UNIFIED=true llama-server --port 1": "llama.cpp 1 shared_kv_cache=1",
		"LLAMA_ARG_KV_UNIFIED=0 llama-server --port 1":    "llama.cpp 1",
		"llama-server --port 1 --no-kv-unified":           "llama.cpp 1",
	})
}
