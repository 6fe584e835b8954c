// Command bench measures what a scrape costs the exporter, a baseline that renames metrics the usual way, and
// a floor that only moves the same bytes. Each is a process of its own. Run it on Linux, from the repository's top.
package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
)

// The files by which the processes share their input.
const (
	pageFile      = "page.prom"
	addressesFile = "addresses.txt"
	replyFile     = "reply"
)

// children are the benchmark's processes, by role.
var children = map[string]func(dir string, count int){
	"engines": runEngines, "gpus": runGPUs, "baseline": runBaseline, "floor": runFloor,
	"discovery": runDiscovery, "listening": runListening, "loading": runLoading,
}

func main() {
	defer exitOnFailure()
	var b benchmark
	compare := kingpin.Command("compare", "Run the benchmark.").Default()
	page := compare.Flag("page", "The page that every engine serves. The default is a simulated vLLM's.").ExistingFile()
	engines := compare.Flag("engines", "Fleet sizes, joined by commas.").Default("1,16,160,1600").String()
	compare.Flag("rounds", "Measurements of each program. The median is reported.").Default("3").IntVar(&b.rounds)
	compare.Flag("duration", "The least time of one measurement.").Default("2s").DurationVar(&b.duration)
	compare.Flag("encoding", "The encoding of the replies. Repeatable.").Default("gzip", "identity").EnumsVar(&b.encodings, "gzip", "identity")
	compare.Flag("gpus", "Measure what 8 GPUs add to a scrape, against what two engines add.").BoolVar(&b.gpus)
	compare.Flag("discover", "Measure what watching 2,000 processes costs. It needs root, and a --duration of a minute.").BoolVar(&b.discover)
	child := kingpin.Command("child", "One of the benchmark's processes.").Hidden()
	role := child.Arg("role", "").Enum(slices.Collect(maps.Keys(children))...)
	dir := child.Arg("directory", "").String()
	count := child.Arg("engines", "").Int()

	if kingpin.Parse() == compare.FullCommand() {
		b.run(*page, *engines)
	} else {
		children[*role](*dir, *count)
	}
}

// failure unwinds the benchmark as a panic, so that the deferred calls end its processes.
type failure string

func fail(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func check(err error) {
	if err != nil {
		fail("%v", err)
	}
}

func must[Value any](value Value, err error) Value {
	check(err)
	return value
}

func exitOnFailure() {
	cause := recover()
	if text, isOurs := cause.(failure); isOurs {
		kingpin.Fatalf("%s", text)
	} else if cause != nil {
		panic(cause)
	}
}

type benchmark struct {
	dir       string
	rounds    int
	encodings []string
	duration  time.Duration
	gpus      bool
	discover  bool
}

func (b *benchmark) path(name string) string { return filepath.Join(b.dir, name) }

func (b *benchmark) run(pagePath, fleetSizes string) {
	if b.rounds < 1 {
		fail("--rounds takes a number from 1, not %d", b.rounds)
	}
	b.dir = must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(b.dir)
	page := enginesim.VLLM("0.18.0", "Qwen/Qwen3-32B-Instruct", 1).Page()
	if pagePath != "" {
		page = must(os.ReadFile(pagePath))
	}
	check(os.WriteFile(b.path(pageFile), page, 0o600))
	build := exec.Command("go", "build", "-trimpath", "-o", b.path("exporter"), ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		fail("build the exporter: %v\n%s", err, output)
	}
	if b.discover {
		b.measureDiscovery()
		return
	}

	fmt.Printf("Each engine serves about %d bytes and %d samples.\n\n", len(page), len(newTemplate(string(page)).values))
	if b.gpus {
		b.compareGPUs()
		return
	}
	fmt.Println("| Engines | Reply | Program | CPU per scrape, ms | Wall, ms | CPU per engine, µs | Peak RSS, MiB | CPU / exporter's |")
	fmt.Println("|--:|---|---|--:|--:|--:|--:|--:|")
	for size := range strings.SplitSeq(fleetSizes, ",") {
		count, err := strconv.Atoi(strings.TrimSpace(size))
		if err != nil || count < 1 {
			fail("--engines takes numbers from 1, not %q", size)
		}
		for _, encoding := range b.encodings {
			b.compareWith(count, encoding)
		}
	}
}

func (b *benchmark) compareWith(engines int, encoding string) {
	defer b.startChild("engines", engines).stop()
	exporter := b.startExporter()
	defer exporter.stop()
	reply := exporter.checkedReply(engines, encoding)
	check(os.WriteFile(b.path(replyFile), reply, 0o600))
	programs := []*process{exporter}
	for _, role := range []string{"baseline", "floor"} {
		other := b.startChild(role, engines)
		defer other.stop()
		programs = append(programs, other)
	}

	for range b.rounds {
		measure(programs, encoding, b.duration)
	}
	for _, p := range programs {
		cpu, ratios := median(p.cpuSeconds), slices.Clone(p.cpuSeconds)
		for round := range ratios {
			ratios[round] /= exporter.cpuSeconds[round]
		}
		fmt.Printf("| %d | %s | %s | %.2f | %.2f | %.0f | %.0f | %.2f |\n", engines, strings.Replace(encoding, "identity", "plain", 1), p.name,
			cpu*1e3, median(p.wallSeconds)*1e3, cpu*1e6/float64(engines), float64(p.peakRSS)/(1<<20), median(ratios))
	}
	// An exporter whose engines had failed in between would have looked fast.
	exporter.checkedReply(engines, encoding)
}
