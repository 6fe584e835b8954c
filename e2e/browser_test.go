//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// browser is one tab of a headless Chromium, driven over the DevTools protocol's pipe.
type browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
	session           string
}

// params are a command's arguments, whose types are the protocol's to say.
type params map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	// Chromium's children write here for a moment after it has ended, which t.TempDir would take for a failure.
	profile, err := os.MkdirTemp("", "chromium")
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Eventually(t, time.Minute, func() error { return os.RemoveAll(profile) }) })
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir="+profile, "--remote-debugging-pipe")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root without it.
	}
	theirInput, commands, err := os.Pipe()
	testbed.Must(t, err)
	replies, theirOutput, err := os.Pipe()
	testbed.Must(t, err)
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	testbed.Start(t, cmd)
	theirInput.Close()
	theirOutput.Close()
	t.Cleanup(func() {
		commands.Close()
		replies.Close()
	})

	b := &browser{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	tab := b.must(t, "Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.must(t, "Target.attachToTarget", params{"targetId": tab, "flatten": true}).SessionID
	return b
}

// outcome has the fields of the replies that the tests read.
type outcome struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	ExceptionDetails    *struct{ Exception struct{ Description string } }
}

func (b *browser) send(method string, arguments params) (outcome, error) {
	b.lastID++
	message := params{"id": b.lastID, "method": method, "params": arguments}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	encoded, err := json.Marshal(message)
	if err != nil {
		return outcome{}, err
	}
	if _, err := b.commands.Write(append(encoded, 0)); err != nil {
		return outcome{}, err
	}
	_ = b.replies.SetReadDeadline(time.Now().Add(2 * time.Minute)) // A pipe always takes one.
	for {
		text, err := b.reader.ReadBytes(0)
		if err != nil {
			return outcome{}, err
		}
		var reply struct {
			ID     int
			Result outcome
			Error  *struct{ Message string }
		}
		switch err := json.Unmarshal(text[:len(text)-1], &reply); {
		case reply.ID != b.lastID:
		case reply.Error != nil:
			return outcome{}, fmt.Errorf("%s: %s", method, reply.Error.Message)
		default:
			return reply.Result, err
		}
	}
}

func (b *browser) must(t *testing.T, method string, arguments params) outcome {
	t.Helper()
	result, err := b.send(method, arguments)
	testbed.Must(t, err)
	return result
}

func (b *browser) evaluate(expression string) (string, error) {
	result, err := b.send("Runtime.evaluate", params{"expression": "String(" + expression + ")"})
	if result.ExceptionDetails != nil {
		return "", fmt.Errorf("%s: %s", expression, result.ExceptionDetails.Exception.Description)
	}
	return result.Result.Value, err
}

// eval returns the value of a JavaScript expression, as text.
func (b *browser) eval(t *testing.T, expression string) string {
	t.Helper()
	value, err := b.evaluate(expression)
	testbed.Must(t, err)
	return value
}

// await returns once an expression's value holds all the texts.
func (b *browser) await(t *testing.T, expression string, texts ...string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		value, err := b.evaluate(expression)
		for _, text := range texts {
			if err == nil && !strings.Contains(value, text) {
				err = fmt.Errorf("%s lacks %q: %s", expression, text, value)
			}
		}
		return err
	})
}

func (b *browser) awaitText(t *testing.T, texts ...string) {
	t.Helper()
	b.await(t, "document.body.innerText", texts...)
}

func (b *browser) open(t *testing.T, url string) {
	t.Helper()
	b.must(t, "Page.navigate", params{"url": url})
	b.await(t, "document.readyState", "complete")
}

func (b *browser) click(t *testing.T, selector string) {
	t.Helper()
	b.eval(t, fmt.Sprintf("document.querySelector(%q).click()", selector))
}

func (b *browser) resize(t *testing.T, width int) {
	t.Helper()
	b.must(t, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
}
