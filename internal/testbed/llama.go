package testbed

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"testing"
	"time"
)

// Llama is a real llama-server.
type Llama struct {
	*Process
	// Address is its host:port.
	Address string
}

// StartLlama serves the tiny model as "tiny", with two slots and metrics on, and returns once it is loaded.
func StartLlama(t testing.TB, address string, flags ...string) *Llama {
	t.Helper()
	model := WriteFile(t, t.TempDir(), "tiny.gguf", string(TinyModel()))
	return StartLlamaWith(t, address, append([]string{"-m", model, "--alias", "tiny", "--metrics", "-c", "32768", "-np", "2"}, flags...)...)
}

// StartLlamaWith is StartLlama with no model and no flags but those given.
func StartLlamaWith(t testing.TB, address string, flags ...string) *Llama {
	t.Helper()
	host, port, err := net.SplitHostPort(address)
	Must(t, err)
	cmd := exec.Command("llama-server", append([]string{"--host", host, "--port", port, "--offline", "-t", "1"}, flags...)...)
	l := &Llama{Process: Start(t, cmd), Address: address}
	Eventually(t, time.Minute, func() error {
		_, err := Get("http://" + address + "/health")
		return err
	})
	return l
}

// StartLlamaProcess starts llama-server under a name, with the tiny model and metrics on. It does not wait, since the flags may move its routes.
func StartLlamaProcess(t testing.TB, name string, flags ...string) *Process {
	t.Helper()
	model := WriteFile(t, t.TempDir(), "tiny.gguf", string(TinyModel()))
	cmd := exec.Command("llama-server", append([]string{"-m", model, "--metrics", "--offline", "-t", "1", "-c", "512"}, flags...)...)
	cmd.Args[0] = name
	return Start(t, cmd)
}

// Complete asks for exactly this many tokens.
func (l *Llama) Complete(tokens int) error {
	request := fmt.Sprintf(`{"model":"tiny","prompt":"hello world","n_predict":%d}`, tokens)
	status, body, err := Request(http.MethodPost, "http://"+l.Address+"/completion", request, nil)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("completion: %d %s", status, body)
	}
	return err
}
