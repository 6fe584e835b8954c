package main

import (
	"errors"
	"fmt"
	"io"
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
func (b *benchmark) measureDiscovery() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command("unshare", "--pid", "--net", "--mount-proc", "--fork", "--kill-child",
		"sh", "-c", `ip link set lo up && exec "$@"`, "sh", self, "child", "discovery", b.dir, strconv.Itoa(int(b.duration.Seconds())))
	cmd.Env = append(os.Environ(), "DOCKER_HOST=unix://"+b.path("none.sock"))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// runDiscovery is process 1 of its namespace, so all that it starts ends with it.
func runDiscovery(dir string, seconds int) error {
	if os.Getpid() != 1 {
		return errors.New("run it with --discover, which gives it namespaces of its own")
	}
	b := benchmark{dir: dir, duration: time.Duration(seconds) * time.Second}
	if err := startIdleProcesses(); err != nil {
		return err
	}
	exporter, err := start("exporter", b.path("exporter"), "--discover", "--web.listen-address=127.0.0.1:0")
	if err != nil {
		return err
	}
	var slowest time.Duration
	for port := firstPort; port < firstPort+hostEngines; port++ {
		took, err := timeToShow(exporter, port)
		if err != nil {
			return err
		}
		slowest = max(slowest, took)
	}
	fmt.Printf("%d processes and %d engines. The slowest showed after %.1f s.\n\n", hostProcesses, hostEngines, slowest.Seconds())
	fmt.Println("| Case | Exporter, % of a core | Reading every command line as often, % | That over ours |")
	fmt.Println("|---|--:|--:|--:|")
	if err := b.reportWatching("All engines listen", exporter); err != nil {
		return err
	}
	if err := startAsEngine("loading", 1); err != nil {
		return err
	}
	return b.reportWatching("One more is loading", exporter)
}

func startIdleProcesses() error {
	silence, keptOpen, err := os.Pipe()
	if err != nil {
		return err
	}
	for i := range hostProcesses {
		cmd := exec.Command("sleep", "1d")
		if i < hostShells {
			cmd = exec.Command("sh", "-c", "read line")
			cmd.Stdin, cmd.ExtraFiles = silence, []*os.File{keptOpen}
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		if err := cmd.Process.Release(); err != nil {
			return err
		}
	}
	return nil
}

// startAsEngine starts a child whose command line passes for llama-server's.
func startAsEngine(role string, port int) error {
	cmd := exec.Command("/proc/self/exe", "child", role, ".", strconv.Itoa(port))
	cmd.Args[0], cmd.Env = "llama-server", []string{fmt.Sprint("LLAMA_ARG_PORT=", port)}
	return cmd.Start()
}

func runListening(_ string, port int) error {
	return http.ListenAndServe(fmt.Sprint("127.0.0.1:", port), http.NotFoundHandler())
}

// runLoading has a socket, as vLLM does long before it listens.
func runLoading(string, int) error {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	time.Sleep(24 * time.Hour)
	return socket.Close()
}

// timeToShow starts an engine just after the last one has shown, which is the worst moment.
func timeToShow(exporter *process, port int) (time.Duration, error) {
	started := time.Now()
	if err := startAsEngine("listening", port); err != nil {
		return 0, err
	}
	for ; time.Since(started) < time.Minute; time.Sleep(50 * time.Millisecond) {
		response, err := client.Get("http://" + exporter.address + "/sd")
		if err != nil {
			return 0, err
		}
		targets, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || strings.Contains(string(targets), fmt.Sprint("llama.cpp:", port)) {
			return time.Since(started), err
		}
	}
	return 0, fmt.Errorf("the engine on port %d was not found", port)
}

// reportWatching measures all of an exporter that is not scraped. Meanwhile this process does the job in the plain way.
func (b *benchmark) reportWatching(name string, exporter *process) error {
	const scanInterval = 3 * time.Second
	pids, started := []int{exporter.cmd.Process.Pid, os.Getpid()}, time.Now()
	before, err := cpuSeconds(pids)
	if err != nil {
		return err
	}
	for time.Since(started) < b.duration {
		processes, err := procfs.AllProcs()
		if err != nil {
			return err
		}
		for _, p := range processes {
			_, _ = p.CmdLine() // It may have ended.
		}
		time.Sleep(scanInterval)
	}
	after, err := cpuSeconds(pids)
	if err != nil {
		return err
	}
	percent := func(i int) float64 { return 100 * (after[i] - before[i]) / time.Since(started).Seconds() }
	fmt.Printf("| %s | %.2f | %.2f | %.1f |\n", name, percent(0), percent(1), percent(1)/percent(0))
	return nil
}

func cpuSeconds(pids []int) (seconds []float64, err error) {
	for _, pid := range pids {
		p, err := procfs.NewProc(pid)
		if err != nil {
			return nil, err
		}
		stat, err := p.Stat()
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, stat.CPUTime())
	}
	return seconds, nil
}
