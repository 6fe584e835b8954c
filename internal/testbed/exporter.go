package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	binaryDir  string
	buildFlags []string
)

var buildOnce = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(binaryVariable); path != "" {
		return path, nil
	}
	if binaryDir == "" {
		return "", errors.New("the package's TestMain must call testbed.Main")
	}
	path := filepath.Join(binaryDir, "inference_exporter")
	build := exec.Command("go", slices.Concat([]string{"build", "-o", path}, buildFlags)...)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build: %w\n%s", err, output)
	}
	return path, nil
})

// Main is the TestMain of a package that runs the exporter's binary.
func Main(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "inference_exporter"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	// A program under the race detector otherwise waits a second before it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Unsetenv("GOGC") // CI sets it to spare its tests CPU. The exporter must run as it does for users.
	m.Run()
}

// Binary builds the exporter once and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	Must(t, err)
	return path
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the exporter's binary to its end.
func Run(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Binary(t), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	forbidRaces(t, stderr.String())
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Exporter is a running exporter.
type Exporter struct {
	*Process
	// Address is its host:port.
	Address string
}

// StartExporter serves on a free loopback port, and returns once it listens.
func StartExporter(t testing.TB, args ...string) *Exporter {
	t.Helper()
	return StartExporterCommand(t, exec.Command(Binary(t), args...))
}

var listening = regexp.MustCompile(`msg="Listening on" address=(\S+)`)

// StartExporterCommand is StartExporter for another binary, directory or environment.
func StartExporterCommand(t testing.TB, cmd *exec.Cmd) *Exporter {
	t.Helper()
	cmd.Args = append(cmd.Args, "--web.listen-address=127.0.0.1:0")
	e := &Exporter{Process: Start(t, cmd)}
	Eventually(t, 30*time.Second, func() error {
		found := listening.FindStringSubmatch(e.Log.String())
		if found == nil {
			return errors.New("the exporter is not listening")
		}
		e.Address = found[1]
		return nil
	})
	return e
}

// URL is the address of a route.
func (e *Exporter) URL(route string) string { return "http://" + e.Address + route }

// Get returns the body of a route, which must answer 200.
func (e *Exporter) Get(t testing.TB, route string) string {
	t.Helper()
	body, err := Get(e.URL(route))
	Must(t, err)
	return body
}

// Scrape returns /metrics.
func (e *Exporter) Scrape(t testing.TB) Page {
	t.Helper()
	return ParsePage(t, e.Get(t, "/metrics"))
}

// Client gives up in time and keeps no connection open.
var Client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// Get returns a URL's body, and an error unless the status is 200.
func Get(url string) (string, error) {
	status, body, err := Request(http.MethodGet, url, "", nil)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("GET %s: %d %s", url, status, body)
	}
	return body, err
}

// Request returns the status and body of a reply.
func Request(method, url, body string, header http.Header) (int, string, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if header != nil {
		request.Header = header
	}
	response, err := Client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, string(reply), err
}
