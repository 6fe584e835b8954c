package testbed

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// Ollama is a real Ollama server.
type Ollama struct {
	*Process
	// Address is its host:port.
	Address string

	dir string
	env []string
}

// StartOllama returns a server that has the model "tiny", which it calls "tiny:latest", and has not loaded it.
// Env holds more environment variables, as NAME=value. The server and its runners are killed when the test ends.
func StartOllama(t testing.TB, env ...string) *Ollama {
	t.Helper()
	o := &Ollama{Address: FreeAddress(t), dir: t.TempDir()}
	o.env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + o.dir, "OLLAMA_HOST=" + o.Address, "OLLAMA_NO_CLOUD=1", "OLLAMA_NUM_PARALLEL=1",
	}, env...)
	o.Process, _ = startTree(t, o.command("serve"))
	Eventually(t, 2*time.Minute, func() error {
		_, err := Get("http://" + o.Address + "/api/version")
		return err
	})
	WriteFile(t, o.dir, "Modelfile", "FROM ./tiny.gguf\nPARAMETER num_thread 1\n")
	o.Create(t, "tiny")
	return o
}

func (o *Ollama) command(args ...string) *exec.Cmd {
	cmd := exec.Command("ollama", args...)
	cmd.Dir, cmd.Env = o.dir, o.env
	return cmd
}

// Create adds another tiny model.
func (o *Ollama) Create(t testing.TB, model string) {
	t.Helper()
	// Ollama takes equal files for one model, so the last weight is made from the name.
	weights := TinyModel()
	binary.LittleEndian.PutUint16(weights[len(weights)-4:], uint16(crc32.ChecksumIEEE([]byte(model))))
	WriteFile(t, o.dir, "tiny.gguf", string(weights))
	if output, err := o.command("create", model, "--file", "Modelfile").CombinedOutput(); err != nil {
		t.Fatalf("ollama create: %v\n%s", err, output)
	}
}

// Load returns once a model is in memory with this context length. It stays there until Unload.
func (o *Ollama) Load(t testing.TB, model string, contextTokens int) {
	t.Helper()
	o.generate(t, fmt.Sprintf(`{"model": %q, "keep_alive": -1, "options": {"num_ctx": %d}}`, model, contextTokens))
}

// Unload returns once a model has left memory.
func (o *Ollama) Unload(t testing.TB, model string) {
	t.Helper()
	o.generate(t, fmt.Sprintf(`{"model": %q, "keep_alive": 0}`, model))
	Eventually(t, time.Minute, func() error {
		if slices.ContainsFunc(o.Loaded(t), func(loaded OllamaModel) bool { return loaded.Name == model+":latest" }) {
			return fmt.Errorf("%s is still loaded", model)
		}
		return nil
	})
}

func (o *Ollama) generate(t testing.TB, request string) {
	t.Helper()
	status, body, err := Request(http.MethodPost, "http://"+o.Address+"/api/generate", request, nil)
	Must(t, err)
	if status != http.StatusOK {
		t.Fatalf("Ollama answered %s with %d %s", request, status, body)
	}
}

// OllamaModel is what Ollama says of a loaded model.
type OllamaModel struct {
	Name          string
	Bytes         int64 `json:"size"`
	GPUBytes      int64 `json:"size_vram"`
	ContextTokens int   `json:"context_length"`
}

// Loaded returns the models that are in memory.
func (o *Ollama) Loaded(t testing.TB) []OllamaModel {
	t.Helper()
	body, err := Get("http://" + o.Address + "/api/ps")
	Must(t, err)
	var reply struct{ Models []OllamaModel }
	Must(t, json.Unmarshal([]byte(body), &reply))
	return reply.Models
}
