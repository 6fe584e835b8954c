// Command bench measures what a scrape costs the exporter, a baseline that renames metrics the usual way, and
// a floor that only moves the same bytes. Each is a process of its own. Run it on Linux, from the repository's top.
package main

import (
	"fmt"
	"log"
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
var children = map[string]func(dir string, count int) error{
	"engines": runEngines, "gpus": runGPUs, "baseline": runBaseline, "floor": runFloor,
	"discovery": runDiscovery, "listening": runListening, "loading": runLoading,
}

func main() {
	log.SetFlags(0)
	var b benchmark
	compare := kingpin.Command("compare", "Run the benchmark.").Default()
	page := compare.Flag("page", "The page that every engine serves. The default is a simulated vLLM's.").ExistingFile()
	engines := compare.Flag("engines", "Fleet sizes, joined by commas.").Default("1,16,160,1600").String()
	compare.Flag("rounds", "Measurements of each program. They take turns, and the median is reported.").Default("3").IntVar(&b.rounds)
	compare.Flag("duration", "The least time of one measurement.").Default("2s").DurationVar(&b.duration)
	compare.Flag("gpus", "Measure what 8 GPUs add to a scrape, against what two engines add.").BoolVar(&b.gpus)
	compare.Flag("discover", "Measure what watching 2,000 processes costs. It needs root, and a --duration of a minute.").BoolVar(&b.discover)
	child := kingpin.Command("child", "One of the benchmark's processes.").Hidden()
	role := child.Arg("role", "").Enum(slices.Collect(maps.Keys(children))...)
	dir := child.Arg("directory", "").String()
	count := child.Arg("engines", "").Int()

	var err error
	if kingpin.Parse() == compare.FullCommand() {
		err = b.run(*page, *engines)
	} else {
		err = children[*role](*dir, *count)
	}
	if err != nil {
		log.Fatal(err)
	}
}

type benchmark struct {
	dir      string
	rounds   int
	duration time.Duration
	gpus     bool
	discover bool
}

func (b *benchmark) path(name string) string { return filepath.Join(b.dir, name) }

func (b *benchmark) run(pagePath, fleetSizes string) (err error) {
	if b.rounds < 1 {
		return fmt.Errorf("--rounds takes a number from 1, not %d", b.rounds)
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	page := enginesim.VLLM("0.18.0", "Qwen/Qwen3-32B-Instruct", 1).Page()
	if pagePath != "" {
		if page, err = os.ReadFile(pagePath); err != nil {
			return err
		}
	}
	if err := os.WriteFile(b.path(pageFile), page, 0o600); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-trimpath", "-o", b.path("exporter"), ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the exporter: %w\n%s", err, output)
	}
	if b.discover {
		return b.measureDiscovery()
	}

	fmt.Printf("Each engine serves about %d bytes and %d samples.\n\n", len(page), len(newTemplate(string(page)).values))
	if b.gpus {
		return b.compareGPUs()
	}
	fmt.Println("| Engines | Reply | Program | CPU per scrape, ms | Wall, ms | CPU per engine, µs | Peak RSS, MiB | CPU / exporter's |")
	fmt.Println("|--:|---|---|--:|--:|--:|--:|--:|")
	for size := range strings.SplitSeq(fleetSizes, ",") {
		count, err := strconv.Atoi(strings.TrimSpace(size))
		if err != nil || count < 1 {
			return fmt.Errorf("--engines takes numbers from 1, not %q", size)
		}
		if err := b.compareAt(count); err != nil {
			return fmt.Errorf("%d engines: %w", count, err)
		}
	}
	return nil
}

func (b *benchmark) compareAt(engines int) error {
	fleet, err := b.startChild("engines", engines)
	if err != nil {
		return err
	}
	defer fleet.stop()
	for _, encoding := range []string{"gzip", "identity"} {
		if err := b.compareWith(engines, encoding); err != nil {
			return err
		}
	}
	return nil
}

func (b *benchmark) compareWith(engines int, encoding string) error {
	exporter, err := b.startExporter()
	if err != nil {
		return err
	}
	defer exporter.stop()
	reply, err := exporter.checkedReply(engines, encoding)
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.path(replyFile), reply, 0o600); err != nil {
		return err
	}
	programs := []*process{exporter}
	for _, role := range []string{"baseline", "floor"} {
		other, err := b.startChild(role, engines)
		if err != nil {
			return err
		}
		defer other.stop()
		programs = append(programs, other)
	}

	for range b.rounds {
		for _, p := range programs {
			if err := p.measure(encoding, b.duration); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	for _, p := range programs {
		cpu := median(p.cpuSeconds)
		fmt.Printf("| %d | %s | %s | %.2f | %.2f | %.0f | %.0f | %.2f |\n", engines, strings.Replace(encoding, "identity", "plain", 1), p.name,
			cpu*1e3, median(p.wallSeconds)*1e3, cpu*1e6/float64(engines), float64(p.peakRSS)/(1<<20), cpu/median(exporter.cpuSeconds))
	}
	// An exporter whose engines had failed in between would have looked fast.
	_, err = exporter.checkedReply(engines, encoding)
	return err
}
