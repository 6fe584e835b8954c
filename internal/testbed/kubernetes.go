package testbed

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Kubernetes is a real API server with RBAC, and its etcd. It has no controllers and no kubelet:
// a pod runs when RunPod says so, and one with a nodeName stays Terminating until it is deleted with --force.
type Kubernetes struct {
	// Address is the API server's host:port.
	Address string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	dir, etcdURL string
	server       *Process
}

// StartKubernetes returns once the API server is ready. It has the namespace "default", ready for pods.
func StartKubernetes(t testing.TB) *Kubernetes {
	t.Helper()
	k := &Kubernetes{Address: FreeAddress(t), dir: t.TempDir(), etcdURL: "http://" + FreeAddress(t)}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(t, err)
	WriteFile(t, k.dir, "accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	token := rand.Text()
	WriteFile(t, k.dir, "tokens.csv", token+",admin,admin,system:masters\n")
	k.Kubeconfig = k.writeKubeconfig(t, token)

	peerURL := "http://" + FreeAddress(t)
	Start(t, exec.Command("etcd", "--data-dir", filepath.Join(k.dir, "etcd"),
		"--listen-client-urls", k.etcdURL, "--advertise-client-urls", k.etcdURL,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default="+peerURL))
	k.StartAPIServer(t)
	k.CreateNamespace(t, "default")
	return k
}

// StartAPIServer starts it again after StopAPIServer, with the same address, certificate and objects.
func (k *Kubernetes) StartAPIServer(t testing.TB) {
	t.Helper()
	host, port, err := net.SplitHostPort(k.Address)
	Must(t, err)
	key := filepath.Join(k.dir, "accounts.key")
	k.server = Start(t, exec.Command("kube-apiserver", "--etcd-servers", k.etcdURL,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--cert-dir", filepath.Join(k.dir, "certs"), "--token-auth-file", filepath.Join(k.dir, "tokens.csv"),
		"--authorization-mode", "RBAC", "--service-account-issuer", "https://kubernetes.default.svc",
		"--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--service-cluster-ip-range", "10.0.0.0/16"))
	t.Cleanup(k.StopAPIServer)
	Eventually(t, 3*time.Minute, func() error {
		time.Sleep(500 * time.Millisecond) // kubectl would take a core from the starting server.
		_, err := k.TryKubectl("", "get", "--raw", "/readyz")
		return err
	})
}

// StopAPIServer kills it, since a graceful stop waits up to a minute for open watches.
func (k *Kubernetes) StopAPIServer() {
	k.server.Signal(os.Kill)
	k.server.Stop()
}

// SignalAPIServer sends it a signal: SIGSTOP makes a server that holds its connections open and says nothing.
func (k *Kubernetes) SignalAPIServer(signal os.Signal) { k.server.Signal(signal) }

// TryKubectl runs kubectl as the administrator and returns its standard output. Its error holds the standard error.
func (k *Kubernetes) TryKubectl(stdin string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", append([]string{
		"--kubeconfig", k.Kubeconfig, "--cache-dir", filepath.Join(k.dir, "cache"), "--request-timeout", "1m",
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}

// Kubectl is TryKubectl for a command that must succeed.
func (k *Kubernetes) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := k.TryKubectl("", args...)
	Must(t, err)
	return output
}

// Apply creates or updates the objects of a YAML manifest.
func (k *Kubernetes) Apply(t testing.TB, manifest string) {
	t.Helper()
	_, err := k.TryKubectl(manifest, "apply", "--validate=false", "-f", "-")
	Must(t, err)
}

// CreateNamespace also makes its default service account, without which pods are refused.
func (k *Kubernetes) CreateNamespace(t testing.TB, name string) {
	t.Helper()
	k.Apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: %[1]q}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: %[1]q}
`, name))
}

// RunPod reports a pod as running at an IP, as a kubelet would.
func (k *Kubernetes) RunPod(t testing.TB, namespace, name, ip string) {
	t.Helper()
	k.SetPodStatus(t, namespace, name, fmt.Sprintf(`{"phase":"Running","podIP":%[1]q,"podIPs":[{"ip":%[1]q}]}`, ip))
}

// SetPodStatus merges a JSON object into a pod's status.
func (k *Kubernetes) SetPodStatus(t testing.TB, namespace, name, status string) {
	t.Helper()
	k.Kubectl(t, "-n", namespace, "patch", "pod", name, "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
}

// KubeconfigFor returns the path of a kubeconfig that acts as an existing service account.
func (k *Kubernetes) KubeconfigFor(t testing.TB, namespace, serviceAccount string) string {
	t.Helper()
	return k.writeKubeconfig(t, strings.TrimSpace(k.Kubectl(t, "-n", namespace, "create", "token", serviceAccount)))
}

func (k *Kubernetes) writeKubeconfig(t testing.TB, token string) string {
	t.Helper()
	return WriteFile(t, t.TempDir(), "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, k.Address, filepath.Join(k.dir, "certs", "apiserver.crt"), token))
}
