//go:build e2e

package e2e

import (
	"debug/elf"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// importGoImage stands in for the golang image: this machine's Go and shell, and one trusted certificate.
func importGoImage(t *testing.T, docker *testbed.Docker, image string, certificate []byte, proxy string) {
	t.Helper()
	root := t.TempDir()
	goRoot := runIn(t, testbed.Root(), "go", "env", "GOROOT")
	testbed.WriteFile(t, root, "etc/ssl/certs/ca-certificates.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	for _, dir := range []string{"tmp", "go"} {
		testbed.Must(t, os.Mkdir(filepath.Join(root, dir), 0o755))
	}
	for _, part := range []string{"bin", "pkg", "src", "lib", "go.env", "VERSION"} {
		runIn(t, root, "cp", "-RL", filepath.Join(goRoot, part), "go/")
	}
	for _, path := range append(regexp.MustCompile(`/\S+`).FindAllString(runIn(t, root, "ldd", "/bin/sh"), -1), "/bin/sh") {
		runIn(t, root, "cp", "-L", "--parents", path, ".")
	}
	copyBuildCache(t, filepath.Join(root, "cache"))
	docker.Import(t, image, root, "ENV PATH=/go/bin:/bin GOCACHE=/cache GOPATH=/tmp/go GOPROXY="+proxy)
}

// copyBuildCache copies what this machine has compiled of the exporter's packages with the Dockerfile's flags, which saves minutes.
func copyBuildCache(t *testing.T, to string) {
	t.Helper()
	cache := runIn(t, testbed.Root(), "go", "env", "GOCACHE")
	compiled := runIn(t, testbed.Root(), "env", "CGO_ENABLED=0", "nice", "go", "list", "-trimpath", "-deps", "-export", "-f", "{{.Export}}", ".")
	files, isOutput := []string{}, map[string]bool{}
	for path := range strings.FieldsSeq(compiled) {
		files, isOutput[strings.TrimSuffix(filepath.Base(path), "-d")] = append(files, strings.TrimPrefix(path, cache+"/")), true
	}
	// An index file has a version, an action's id and then its output's.
	indexes, err := filepath.Glob(filepath.Join(cache, "*", "*-a"))
	testbed.Must(t, err)
	for _, path := range indexes {
		entry, _ := os.ReadFile(path) // Another build may have just trimmed it.
		if fields := strings.Fields(string(entry)); len(fields) > 2 && isOutput[fields[2]] {
			files = append(files, strings.TrimPrefix(path, cache+"/"))
		}
	}
	testbed.Must(t, os.Mkdir(to, 0o755))
	runIn(t, cache, "cp", append([]string{"--parents", "--target-directory", to}, files...)...)
}

func TestImage(t *testing.T) {
	t.Parallel()
	engine := httptest.NewTLSServer(threeRunning)
	defer engine.Close()
	// The download cache has the layout of a module proxy.
	runIn(t, testbed.Root(), "go", "mod", "download")
	proxy := httptest.NewServer(http.FileServer(http.Dir(runIn(t, testbed.Root(), "go", "env", "GOMODCACHE") + "/cache/download")))
	defer proxy.Close()

	const builder, image = "local/golang:test", "local/inference-exporter:test"
	docker := testbed.StartDocker(t)
	importGoImage(t, docker, builder, engine.Certificate().Raw, proxy.URL)
	docker.Run(t, "build", "--network=host", "--tag", image, "--build-arg", "BUILD_IMAGE="+builder,
		"--build-arg", "VERSION=1.2.3", "--build-arg", "REVISION=abc123", testbed.Root())

	const format = `{{.Config.User}} {{index .Config.Labels "org.opencontainers.image.version"}} {{index .Config.Labels "org.opencontainers.image.revision"}}`
	if got, want := docker.Run(t, "inspect", "--format", format, image), "65534:65534 1.2.3 abc123"; got != want {
		t.Errorf("user, version and revision are %q, want %q", got, want)
	}
	t.Logf("the image has %s bytes", docker.Run(t, "inspect", "--format", "{{.Size}}", image))

	// With the rights that the manifests leave it. Only the image's CA file can vouch for this engine.
	exporter := testbed.StartExporterCommand(t, docker.Command("run", "--pull=never", "--name=exporter", "--network=host",
		"--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", image, "--target", engine.URL))
	awaitThreeRunning(t, exporter)
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_build_info", "version=1.2.3", "revision=abc123").Is(1))

	binary := filepath.Join(t.TempDir(), "binary")
	docker.Run(t, "cp", "exporter:/bin/inference_exporter", binary)
	checkStaticBinary(t, binary)

	docker.Run(t, "stop", "--time=60", "exporter")
	if code := docker.Run(t, "inspect", "--format", "{{.State.ExitCode}}", "exporter"); code != "0" {
		t.Errorf("docker stop gave the exit code %s", code)
	}
}

// checkStaticBinary returns the processor that a binary is for, and fails the test if it needs a loader.
func checkStaticBinary(t *testing.T, path string) string {
	t.Helper()
	file, err := elf.Open(path)
	testbed.Must(t, err)
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Errorf("%s is linked dynamically", path)
	}
	return strings.TrimPrefix(file.Machine.String(), "EM_")
}
