package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	hostProcesses = 2000
	// hostShells are among them. Discovery reads a shell's command line more often, since it may become an engine.
	hostShells  = 200
	hostEngines = 8
	firstPort   = 8001
)

// measureDiscovery runs runDiscovery where it sees none of this machine's processes, ports or containers. That needs root.
func (b *benchmark) measureDiscovery() {
	cmd := exec.Command("unshare", "--pid", "--net", "--mount-proc", "--fork", "--kill-child",
		"sh", "-c", `ip link set lo up && exec "$@"`, "sh", must(os.Executable()), "child", "discovery", b.dir, strconv.Itoa(int(b.duration.Seconds())))
	cmd.Env = append(os.Environ(), "DOCKER_HOST=unix://"+b.path("none.sock"))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	check(cmd.Run())
}

// runDiscovery is process 1 of its namespace, so all that it starts ends with it.
func runDiscovery(dir string, seconds int) {
	if os.Getpid() != 1 {
		fail("run it with --discover, which gives it namespaces of its own")
	}
	b := benchmark{dir: dir, duration: time.Duration(seconds) * time.Second}
	startIdleProcesses()
	exporter := start("exporter", b.path("exporter"), "--discover", "--web.listen-address=127.0.0.1:0")
	var slowest time.Duration
	for port := firstPort; port < firstPort+hostEngines; port++ {
		slowest = max(slowest, timeToShow(exporter, port))
	}
	fmt.Printf("%d processes and %d engines. The slowest showed after %.1f s.\n\n", hostProcesses, hostEngines, slowest.Seconds())
	fmt.Println("| Case | Exporter, % of a core | Reading every command line as often, % | That over ours |")
	fmt.Println("|---|--:|--:|--:|")
	b.reportWatching("All engines listen", exporter)
	startAsEngine("loading", 1)
	b.reportWatching("One more is loading", exporter)
}

func startIdleProcesses() {
	silence, keptOpen, err := os.Pipe()
	check(err)
	for i := range hostProcesses {
		cmd := exec.Command("sleep", "1d")
		if i < hostShells {
			cmd = exec.Command("sh", "-c", "read line")
			cmd.Stdin, cmd.ExtraFiles = silence, []*os.File{keptOpen}
		}
		check(cmd.Start())
		check(cmd.Process.Release())
	}
}

// startAsEngine starts a child whose command line passes for llama-server's.
func startAsEngine(role string, port int) {
	cmd := exec.Command("/proc/self/exe", "child", role, ".", strconv.Itoa(port))
	cmd.Args[0], cmd.Env = "llama-server", []string{fmt.Sprint("LLAMA_ARG_PORT=", port)}
	check(cmd.Start())
}

func runListening(_ string, port int) {
	check(http.ListenAndServe(fmt.Sprint("127.0.0.1:", port), http.NotFoundHandler()))
}

// runLoading has a socket, as vLLM does long before it listens.
func runLoading(string, int) {
	defer must(net.ListenPacket("udp", "127.0.0.1:0")).Close()
	time.Sleep(24 * time.Hour)
}

// timeToShow starts an engine just after the last one has shown, which is the worst moment.
func timeToShow(exporter *process, port int) time.Duration {
	started := time.Now()
	startAsEngine("listening", port)
	for targets := new(strings.Builder); !strings.Contains(targets.String(), fmt.Sprint("llama.cpp:", port)); {
		if time.Since(started) > time.Minute {
			fail("the engine on port %d was not found", port)
		}
		time.Sleep(50 * time.Millisecond)
		get(targets, exporter.address+"/sd", "identity")
	}
	return time.Since(started)
}

// reportWatching measures all of an exporter that is not scraped. Meanwhile this process does the job in the plain way.
func (b *benchmark) reportWatching(name string, exporter *process) {
	const scanInterval = 3 * time.Second
	ours, plain, started := exporter.cmd.Process.Pid, os.Getpid(), time.Now()
	before := map[int]float64{ours: cpuSeconds(ours), plain: cpuSeconds(plain)}
	for time.Since(started) < b.duration {
		for _, p := range must(procfs.AllProcs()) {
			_, _ = p.CmdLine() // It may have ended.
		}
		time.Sleep(scanInterval)
	}
	percent := func(pid int) float64 { return 100 * (cpuSeconds(pid) - before[pid]) / time.Since(started).Seconds() }
	fmt.Printf("| %s | %.2f | %.2f | %.1f |\n", name, percent(ours), percent(plain), percent(plain)/percent(ours))
}
