package cleanup

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// These tests give the adapters the replies that a real daemon or API server cannot be made to give on cue.

type cannedReply struct {
	status int
	body   string
}

// startCanned answers by "METHOD /path", with {} by default, and logs each request that would change something.
func startCanned(t *testing.T, replies map[string]cannedReply) (address string, changes *testbed.Log) {
	changes = &testbed.Log{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/v1.41"), "/api/v1/namespaces/ns")
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodDelete || r.Method == http.MethodPost {
			fmt.Fprintln(changes, strings.Join(strings.Fields(r.Method+" "+path+" "+r.URL.RawQuery+" "+string(body)), " "))
		} else if r.URL.Query().Has("resourceVersion") {
			t.Errorf("%s may be answered from a cache", r.URL)
		}
		reply, ok := replies[r.Method+" "+path]
		if !ok {
			reply = cannedReply{http.StatusOK, "{}"}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Api-Version", "1.41")
		w.WriteHeader(reply.status)
		_, _ = io.WriteString(w, reply.body)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), changes
}

func removeAll(t *testing.T, p platform) error {
	t.Cleanup(p.close)
	resources, err := p.list(t.Context())
	if err != nil {
		return err
	}
	return p.remove(t.Context(), groupByWorkload(resources)[0].ownResources(false))
}

func TestDockerDeletesInOrder(t *testing.T) {
	all := []string{
		"DELETE /containers/id-unhealthy-restart force=1",
		"POST /containers/id-run/stop t=7",
		"POST /containers/id-init/stop t=30",
		"DELETE /containers/id-run force=1",
		"DELETE /containers/id-init force=1",
		"DELETE /containers/id-pause force=1",
		"DELETE /volumes/w-scratch",
	}
	var containers []string
	for name, seconds := range map[string]string{"pause": "", "run-0": "7", "init-0": "-1", "unhealthy-restart": ""} {
		containers = append(containers, fmt.Sprintf(`{"Id":"id-%[1]s","Names":["/linked/alias","/w-%[2]s"],"State":"running",
			"Labels":{"p/workload":"w","p/component":%[1]q,"p/termination-grace-period-seconds":%[3]q}}`,
			strings.TrimSuffix(name, "-0"), name, seconds))
	}
	for _, c := range []struct {
		request string
		reply   cannedReply
		calls   int
	}{
		{"POST /containers/id-run/stop", cannedReply{http.StatusNotModified, ""}, len(all)},
		{"POST /containers/id-run/stop", cannedReply{http.StatusNotFound, `{"message":"No such container"}`}, len(all)},
		{"DELETE /containers/id-run", cannedReply{http.StatusConflict, `{"message":"removal of id-run is already in progress"}`}, len(all)},
		{"DELETE /volumes/w-scratch", cannedReply{http.StatusNotFound, `{"message":"no such volume"}`}, len(all)},
		{"POST /containers/id-run/stop", cannedReply{http.StatusInternalServerError, `{"message":"cannot kill"}`}, 2},
		{"DELETE /containers/id-run", cannedReply{http.StatusConflict, `{"message":"busy"}`}, 4},
	} {
		t.Run(fmt.Sprint(c.request, c.reply.status), func(t *testing.T) {
			address, changes := startCanned(t, map[string]cannedReply{
				"GET /containers/json": {http.StatusOK, "[" + strings.Join(containers, ",") + "]"},
				"GET /volumes":         {http.StatusOK, `{"Volumes":[{"Name":"w-scratch","Labels":{"p/workload":"w"}},{"Name":"unlabelled"}]}`},
				c.request:              c.reply,
			})
			d, err := newDocker("tcp://"+address, "p/")
			testbed.Must(t, err)
			err = removeAll(t, d)
			if want := strings.Join(all[:c.calls], "\n") + "\n"; changes.String() != want || (err == nil) != (c.calls == len(all)) {
				t.Errorf("got error %v and\n%swant\n%s", err, changes, want)
			}
		})
	}
}

func TestAPausedContainerIsRemovedWithoutAStop(t *testing.T) {
	address, changes := startCanned(t, map[string]cannedReply{
		"GET /containers/json": {http.StatusOK, `[{"Id":"1","Names":["w-run-0"],"State":"paused",
			"Labels":{"p/workload":"w","p/component":"run"}}]`},
	})
	d, err := newDocker("tcp://"+address, "p/")
	testbed.Must(t, err)
	if err := removeAll(t, d); err != nil || changes.String() != "DELETE /containers/1 force=1\n" {
		t.Errorf("got error %v and\n%s", err, changes)
	}
}

func TestAnUnsetNodeVariableNeverMeansEveryNode(t *testing.T) {
	t.Setenv("NODE_NAME", "")
	kubeconfig := kubeconfigFor(t, testbed.FreeAddress(t))
	k, err := newKubernetes(&config.CleanupKubernetes{Namespace: "ns", Node: "${NODE_NAME}", Kubeconfig: kubeconfig}, "p/")
	testbed.Must(t, err)
	for range 2 {
		if _, err := k.list(t.Context()); err == nil || !strings.Contains(err.Error(), "NODE_NAME is unset") {
			t.Errorf("got %v", err)
		}
	}
}

func kubeconfigFor(t *testing.T, address string) string {
	return testbed.WriteFile(t, t.TempDir(), "kubeconfig", fmt.Sprintf(`
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "http://%s"}}]
`, address))
}

func TestKubernetesDeletesByUIDAndSparesWhatASuccessorNeeds(t *testing.T) {
	list := func(kind, items string) cannedReply {
		const body = `{"kind":"%sList","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[%s]}`
		return cannedReply{http.StatusOK, fmt.Sprintf(body, kind, items)}
	}
	const object = `{"metadata":{"name":"w","uid":"u1","labels":{"p/workload":"w"}},"spec":{"nodeName":"n"}}`
	const byUID = ` {"kind":"DeleteOptions","apiVersion":"v1","preconditions":{"uid":"u1"}}` + "\n"
	const serviceAndConfigMap = "DELETE /services/w" + byUID + "DELETE /configmaps/w-0-0" + byUID
	for _, c := range []struct {
		name    string
		pods    cannedReply
		deleted cannedReply
		want    string
		fails   bool
	}{
		{"replaced", list("Pod", object), cannedReply{http.StatusConflict, ""}, "DELETE /pods/w" + byUID, false},
		{"forbidden", list("Pod", object), cannedReply{http.StatusForbidden, ""}, "DELETE /pods/w" + byUID, true},
		{"no pod, and the service is already gone", list("Pod", ""), cannedReply{}, serviceAndConfigMap, false},
		{"pods are not a list", cannedReply{http.StatusOK, "{}"}, cannedReply{}, "", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			address, changes := startCanned(t, map[string]cannedReply{
				"GET /pods": c.pods, "GET /services": list("Service", object),
				"GET /configmaps": list("ConfigMap", strings.Replace(object, `"name":"w"`, `"name":"w-0-0"`, 1)),
				"DELETE /pods/w":  c.deleted, "DELETE /services/w": {http.StatusNotFound, ""},
			})
			k, err := newKubernetes(&config.CleanupKubernetes{Namespace: "ns", Node: "n", Kubeconfig: kubeconfigFor(t, address)}, "p/")
			testbed.Must(t, err)
			if err := removeAll(t, k); changes.String() != c.want || (err != nil) != c.fails {
				t.Errorf("got error %v and\n%swant\n%s", err, changes, c.want)
			}
		})
	}
}

func TestKubernetesErrorsRepeatNeitherAReplyNorTheURL(t *testing.T) {
	const body = `{"kind":"Status","apiVersion":"v1","status":"Failure","code":502,"message":"Authorization: CANARY"}`
	refusal := cannedReply{http.StatusBadGateway, body}
	refusing, _ := startCanned(t, map[string]cannedReply{"GET /services": refusal, "DELETE /pods/w": refusal})
	for address, want := range map[string]string{refusing: "502 Bad Gateway", "CANARY@" + testbed.FreeAddress(t): "connection refused"} {
		k, err := newKubernetes(&config.CleanupKubernetes{Namespace: "ns", Node: "n", Kubeconfig: kubeconfigFor(t, address)}, "p/")
		testbed.Must(t, err)
		t.Cleanup(k.close)
		_, listErr := k.list(t.Context())
		for _, err := range []error{listErr, k.remove(t.Context(), workload{{name: "w", component: pod}})} {
			if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "CANARY") {
				t.Errorf("got %s, want %q and no secret", got, want)
			}
		}
	}
}

func TestAPasswordInTheDockerHostIsNeverShown(t *testing.T) {
	for _, address := range []string{testbed.FreeAddress(t), "127.0.0.1:port"} {
		d, err := newDocker("tcp://me:CANARY@"+address, "p/")
		if err == nil {
			err = removeAll(t, d)
		}
		if err == nil || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("got %v, want an error with no secret", err)
		}
	}
}
