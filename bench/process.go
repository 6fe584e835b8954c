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

// start returns once the program logs its address.
func start(name, path string, args ...string) *process {
	p := &process{name: name, cmd: exec.Command(path, args...)}
	log := must(p.cmd.StderrPipe())
	check(p.cmd.Start())
	for lines, last := bufio.NewScanner(log), ""; p.address == ""; {
		if !lines.Scan() {
			p.stop()
			fail("%s did not start: %s", name, last)
		}
		last = lines.Text()
		_, p.address, _ = strings.Cut(last, `"Listening on" address=`)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return p
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

func (b *benchmark) startChild(role string, engines int) *process {
	return start(role, must(os.Executable()), "child", role, b.dir, strconv.Itoa(engines))
}

func (b *benchmark) startExporter() *process {
	addresses := readAddresses(b.dir)
	config := "scrape: {timeout: 2m}\ntargets:\n"
	for _, address := range addresses {
		config += fmt.Sprintf("- url: %s\n", address)
	}
	return b.startExporterWith(config)
}

func (b *benchmark) startExporterWith(config string) *process {
	check(os.WriteFile(b.path("config.yml"), []byte(config), 0o600))
	return start("exporter", b.path("exporter"), "--config.file", b.path("config.yml"), "--web.listen-address=127.0.0.1:0")
}

func readAddresses(dir string) []string {
	return strings.Fields(string(must(os.ReadFile(filepath.Join(dir, addressesFile)))))
}

// serveChild is the end of every child process.
func serveChild(handler http.Handler) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Fprintf(os.Stderr, "\"Listening on\" address=%s\n", listener.Addr())
	check(http.Serve(listener, handler))
}

var client = &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{DisableCompression: true}}

// get copies a reply's body as it is on the wire.
func get(out io.Writer, route, encoding string) {
	request := must(http.NewRequest(http.MethodGet, "http://"+route, nil))
	request.Header.Set("Accept-Encoding", encoding)
	response, err := client.Do(request)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		fail("%s answered %s", route, response.Status)
	}
	must(io.Copy(out, response.Body))
}

var mappedTarget = regexp.MustCompile(`(?m)^inference_exporter_target_mapped_families\{.*\} [1-9]`)
var failedTarget = regexp.MustCompile(`(?m)^inference_exporter_target_failures_total\{.*\} [1-9]`)

// checkedReply returns the exporter's reply if it has every engine's metrics and none has ever failed.
func (p *process) checkedReply(engines int, encoding string) []byte {
	var reply bytes.Buffer
	get(&reply, p.address+"/metrics", encoding)
	page := reply.Bytes()
	if encoding == "gzip" {
		page = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(page)))))
	}
	if mapped := len(mappedTarget.FindAll(page, -1)); mapped != engines || failedTarget.Match(page) {
		fail("the exporter mapped %d engines, or a scrape failed", mapped)
	}
	return reply.Bytes()
}

// measure scrapes each program one time after another, following one scrape to warm up.
// They take short turns, so that a drift in the machine's speed befalls all alike.
func measure(programs []*process, encoding string, duration time.Duration) {
	const turn = 250 * time.Millisecond
	before, scrapes, spent := map[*process]float64{}, map[*process]float64{}, map[*process]time.Duration{}
	for _, p := range programs {
		get(io.Discard, p.address+"/metrics", encoding)
		before[p] = cpuSeconds(p.cmd.Process.Pid)
	}
	for range max(duration/turn, 1) {
		for _, p := range programs {
			started := time.Now()
			for ; time.Since(started) < turn; scrapes[p]++ {
				get(io.Discard, p.address+"/metrics", encoding)
			}
			spent[p] += time.Since(started)
		}
	}
	for _, p := range programs {
		p.wallSeconds = append(p.wallSeconds, spent[p].Seconds()/scrapes[p])
		p.cpuSeconds = append(p.cpuSeconds, (cpuSeconds(p.cmd.Process.Pid)-before[p])/scrapes[p])
		p.peakRSS = must(must(procfs.NewProc(p.cmd.Process.Pid)).NewStatus()).VmHWM
	}
}

func cpuSeconds(pid int) float64 { return must(must(procfs.NewProc(pid)).Stat()).CPUTime() }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
