package kube

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const kubeconfig = `
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
users: [{name: u, user: {token: CANARY}}]
`

func TestCheck(t *testing.T) {
	for name, test := range map[string]struct{ content, want string }{
		"good":            {kubeconfig, ""},
		"from Windows":    {"\uFEFF" + strings.ReplaceAll(kubeconfig, "\n", "\r\n"), ""},
		"empty":           {"", "names no cluster"},
		"unknown context": {strings.Replace(kubeconfig, "current-context: c", "current-context: other", 1), "context was not found"},
		"wrong type":      {strings.Replace(kubeconfig, "{token: CANARY}", "CANARY", 1), "error loading config file"},
		"only a token":    {"CANARY", "error loading config file"},
		"missing CA":      {strings.Replace(kubeconfig, "{server", "{certificate-authority: ca.crt, server", 1), "ca.crt"},
		"bad server":      {strings.Replace(kubeconfig, "127.0.0.1:1", "me:CANARY@127.0.0.1:port", 1), "server is not a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			err := Check(testbed.WriteFile(t, t.TempDir(), "kubeconfig", test.content))
			if got := fmt.Sprint(err); (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || strings.Contains(got, "CANARY") {
				t.Errorf("got %v, want %q and no secret", err, test.want)
			}
		})
	}
	if err := Check(filepath.Join(t.TempDir(), "absent")); err == nil {
		t.Error("a missing file passed")
	}
}

func TestOutsideAClusterOnlyTheCheckPasses(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	testbed.Must(t, Check(""))
	if _, err := New(""); err == nil || !strings.Contains(err.Error(), "set kubeconfig") {
		t.Errorf("got %v", err)
	}
}

func TestQuery(t *testing.T) {
	client, err := New(testbed.WriteFile(t, t.TempDir(), "kubeconfig", kubeconfig))
	testbed.Must(t, err)
	for namespace, want := range map[string]string{
		"": "/api/v1/pods?labelSelector=llm", "serving": "/api/v1/namespaces/serving/pods?labelSelector=llm",
	} {
		if got := client.Query("pods", namespace, metav1.ListOptions{LabelSelector: "llm"}).URL().RequestURI(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNodeName(t *testing.T) {
	t.Setenv("NODE_NAME", "gpu-1")
	t.Setenv("UNSET", "")
	for _, test := range []struct {
		setting, want string
		checks, runs  bool
	}{
		{"", "", true, true},
		{"gpu-2.example", "gpu-2.example", true, true},
		{"${NODE_NAME}", "gpu-1", true, true},
		{"$NODE_NAME", "", false, false},
		{"${UNSET}", "", true, false},
		{"${}", "", false, false},
		{"$(NODE_NAME)", "", false, false},
		{"GPU-1", "", false, false},
	} {
		got, err := NodeName(test.setting)
		if (err == nil) != test.runs || test.runs && got != test.want {
			t.Errorf("NodeName(%q) = %q, %v", test.setting, got, err)
		}
		if err := CheckNode(test.setting); (err == nil) != test.checks {
			t.Errorf("CheckNode(%q) = %v", test.setting, err)
		}
	}
}
