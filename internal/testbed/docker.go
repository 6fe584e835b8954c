package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Docker is a real daemon with a socket and a folder of its own. It pulls nothing, and by default has no bridge:
// run containers with --network none, host or container:NAME.
type Docker struct {
	*Process
	// Host is its address, as unix:///path.
	Host  string
	dir   string
	owner testing.TB
}

// WithBridge is a flag for StartDocker that gives the daemon bridge networks and published ports. Use it only inside Isolated.
const WithBridge = "--bridge="

// StartDocker returns once the daemon answers. It needs root. Its containers end with the test.
func StartDocker(t testing.TB, flags ...string) *Docker {
	t.Helper()
	// t.TempDir holds the test's name, which can make a socket's path too long.
	dir, err := os.MkdirTemp("", "dockerd")
	Must(t, err)
	t.Cleanup(func() {
		// The daemon leaves this mount behind once a container has used the host's network.
		_ = exec.Command("umount", filepath.Join(dir, "exec", "netns", "default")).Run()
		Must(t, os.RemoveAll(dir))
	})
	d := &Docker{Host: "unix://" + filepath.Join(dir, "docker.sock"), dir: dir, owner: t}
	d.start(t, slices.Concat([]string{"--host", d.Host,
		"--config-file", WriteFile(t, dir, "daemon.json", fmt.Sprintf(`{"deprecated-key-path": %q}`, filepath.Join(dir, "key.json"))),
		"--data-root", filepath.Join(dir, "data"), "--exec-root", filepath.Join(dir, "exec"), "--pidfile", filepath.Join(dir, "docker.pid"),
		"--containerd-namespace", filepath.Base(dir), "--containerd-plugins-namespace", filepath.Base(dir) + "-plugins",
		"--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"}, flags))
	return d
}

func (d *Docker) start(t testing.TB, flags []string) {
	t.Helper()
	daemon := Start(d.owner, exec.Command("dockerd", flags...))
	d.Process = daemon
	Eventually(t, time.Minute, func() error { return d.Command("version").Run() })
	d.owner.Cleanup(func() {
		select {
		case <-daemon.exited:
			return
		default:
		}
		if ids := strings.Fields(d.Run(d.owner, "ps", "--all", "--quiet")); len(ids) > 0 {
			d.Run(d.owner, append([]string{"rm", "--force"}, ids...)...)
		}
	})
}

// StartAgain follows Stop. The daemon outlives a subtest that calls this.
func (d *Docker) StartAgain(t testing.TB) {
	t.Helper()
	d.start(t, d.cmd.Args[1:])
}

// Command is the docker client, aimed at this daemon and blind to the user's own settings.
func (d *Docker) Command(args ...string) *exec.Cmd {
	return exec.Command("docker", append([]string{"--host", d.Host, "--config", filepath.Join(d.dir, "client")}, args...)...)
}

// Run runs the docker client, which must succeed, and returns its trimmed standard output.
func (d *Docker) Run(t testing.TB, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := d.Command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// Import makes an image of a folder. Changes are Dockerfile lines, such as ENTRYPOINT ["/app"].
func (d *Docker) Import(t testing.TB, image, folder string, changes ...string) {
	t.Helper()
	archive := filepath.Join(d.dir, "import.tar")
	if output, err := exec.Command("tar", "-cf", archive, "-C", folder, ".").CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, output)
	}
	defer os.Remove(archive)
	args := []string{"import"}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	d.Run(t, append(args, archive, image)...)
}
