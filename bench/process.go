package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// process is a running program and its measurements.
type process struct {
	name, address           string
	cmd                     *exec.Cmd
	cpuSeconds, wallSeconds []float64
	peakRSS                 uint64
}

var listening = regexp.MustCompile(`"Listening on" address=(\S+)`)

// start returns once the program logs its address.
func start(name, path string, args ...string) (*process, error) {
	p := &process{name: name, cmd: exec.Command(path, args...)}
	log, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	lines, last := bufio.NewScanner(log), ""
	for lines.Scan() {
		last = lines.Text()
		if found := listening.FindStringSubmatch(last); found != nil {
			p.address = found[1]
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return p, nil
		}
	}
	p.stop()
	return nil, fmt.Errorf("%s did not start: %s", name, last)
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (b *benchmark) startChild(role string, engines int) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return start(role, self, "child", role, b.dir, strconv.Itoa(engines))
}

func (b *benchmark) startExporter() (*process, error) {
	addresses, err := readAddresses(b.dir)
	if err != nil {
		return nil, err
	}
	config := "scrape: {timeout: 2m}\ntargets:\n"
	for _, address := range addresses {
		config += fmt.Sprintf("- url: %s\n", address)
	}
	return b.startExporterWith(config)
}

func (b *benchmark) startExporterWith(config string) (*process, error) {
	if err := os.WriteFile(b.path("config.yml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	return start("exporter", b.path("exporter"), "--config.file", b.path("config.yml"), "--web.listen-address=127.0.0.1:0")
}

func readAddresses(dir string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(dir, addressesFile))
	return strings.Fields(string(text)), err
}

// serveChild is the end of every child process.
func serveChild(handler http.Handler) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "\"Listening on\" address=%s\n", listener.Addr())
	return http.Serve(listener, handler)
}

var client = &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{DisableCompression: true}}

// get copies a reply's body as it is on the wire.
func get(out io.Writer, address, encoding string) error {
	request, err := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", encoding)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	_, err = io.Copy(out, response.Body)
	return err
}

var mappedTarget = regexp.MustCompile(`(?m)^inference_exporter_target_mapped_families\{.*\} [1-9]`)
var failure = regexp.MustCompile(`(?m)^inference_exporter_target_failures_total\{.*\} [1-9]`)

// checkedReply returns the exporter's reply if it has every engine's metrics and none has ever failed.
func (p *process) checkedReply(engines int, encoding string) ([]byte, error) {
	var reply bytes.Buffer
	if err := get(&reply, p.address, encoding); err != nil {
		return nil, err
	}
	page := reply.Bytes()
	if encoding == "gzip" {
		text, err := gzip.NewReader(bytes.NewReader(page))
		if err != nil {
			return nil, err
		}
		if page, err = io.ReadAll(text); err != nil {
			return nil, err
		}
	}
	if mapped := len(mappedTarget.FindAll(page, -1)); mapped != engines || failure.Match(page) {
		return nil, fmt.Errorf("the exporter mapped %d engines, or a scrape failed", mapped)
	}
	return reply.Bytes(), nil
}

// measure scrapes one time after another, following one scrape to warm up.
func (p *process) measure(encoding string, duration time.Duration) error {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return err
	}
	if err := get(io.Discard, p.address, encoding); err != nil {
		return err
	}
	before, err := proc.Stat()
	if err != nil {
		return err
	}
	started, scrapes := time.Now(), 0.0
	for ; time.Since(started) < duration; scrapes++ {
		if err := get(io.Discard, p.address, encoding); err != nil {
			return err
		}
	}
	p.wallSeconds = append(p.wallSeconds, time.Since(started).Seconds()/scrapes)
	after, err := proc.Stat()
	if err != nil {
		return err
	}
	p.cpuSeconds = append(p.cpuSeconds, (after.CPUTime()-before.CPUTime())/scrapes)
	status, err := proc.NewStatus()
	p.peakRSS = status.VmHWM
	return err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
