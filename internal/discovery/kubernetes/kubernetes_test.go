package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// apiServer answers in memory, so that time can be faked. The tests in e2e use a real one.
type apiServer struct {
	mu    sync.Mutex
	pods  []corev1.Pod
	lists int
	// stream is the latest watch.
	stream *io.PipeWriter
	// fault, if it returns a reply or an error, answers in the server's place.
	fault fault
}

type fault func(*http.Request) (*http.Response, error)

func reply(status int, contentType string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: body}
}

func (a *apiServer) RoundTrip(request *http.Request) (*http.Response, error) {
	a.mu.Lock()
	fault := a.fault
	a.mu.Unlock()
	if fault != nil {
		if response, err := fault(request); response != nil || err != nil {
			return response, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !request.URL.Query().Has("watch") {
		a.lists++
		list, err := json.Marshal(corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: a.pods})
		return reply(http.StatusOK, "application/json", io.NopCloser(bytes.NewReader(list))), err
	}
	timeout, err := time.ParseDuration(request.URL.Query().Get("timeoutSeconds") + "s")
	reader, writer := io.Pipe()
	a.stream = writer
	context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
	time.AfterFunc(timeout, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.fault == nil || fault != nil { // A watch from before the fault hangs.
			writer.Close()
		}
	})
	return reply(http.StatusOK, "application/json", reader), err
}

func (a *apiServer) set(fault fault, pods ...*corev1.Pod) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.fault, a.pods = fault, nil
	for _, pod := range pods {
		a.pods = append(a.pods, *pod)
	}
}

func (a *apiServer) send(t *testing.T, kind watch.EventType, object any) {
	a.mu.Lock()
	stream := a.stream
	a.mu.Unlock()
	testbed.Must(t, json.NewEncoder(stream).Encode(map[string]any{"type": kind, "object": object}))
}

func start(t *testing.T, server *apiServer, namespaces ...string) (*discovery.Module, *discoverytest.Recorder) {
	kubeconfig := testbed.WriteFile(t, t.TempDir(), "kubeconfig", `
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "http://CANARY:CANARY@127.0.0.1:1"}}]`)
	connect := func() (*kube.Client, error) {
		client, err := kube.New(kubeconfig)
		if err == nil {
			client.Client = &http.Client{Transport: server}
		}
		return client, err
	}
	recorder := discoverytest.NewRecorder(t)
	source := newModule(&config.Kubernetes{Selector: "app=llm", Namespaces: namespaces}, recorder.Env, connect)
	recorder.Start(t, source)
	discoverytest.Pass(debounce)
	return source, recorder
}

func TestAQuietWatchStaysFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &apiServer{}
		_, recorder := start(t, server)
		for range 50 {
			discoverytest.Pass(7 * time.Second)
			if age := recorder.Metric(t, "age_seconds"); age > (watchTime + debounce).Seconds() {
				t.Fatalf("age %v", age)
			}
		}
		if failures := recorder.Metric(t, "failures_total"); server.lists != 1 || failures != 0 {
			t.Errorf("%d lists, %v failures", server.lists, failures)
		}
	})
}

func TestAnOutageKeepsTheTargetsAndShows(t *testing.T) {
	answer := func(status int, contentType, body string) fault {
		return func(*http.Request) (*http.Response, error) {
			return reply(status, contentType, io.NopCloser(strings.NewReader(body))), nil
		}
	}
	for want, outage := range map[string]fault{
		"connection refused": func(*http.Request) (*http.Response, error) { return nil, errors.New("connection refused") },
		"does not answer": func(request *http.Request) (*http.Response, error) {
			<-request.Context().Done()
			return nil, request.Context().Err()
		},
		"refused the credentials": answer(401, "text/plain", "bad token CANARY"),
		"with a ClusterRole":      answer(403, "text/plain", "bad token CANARY"),
		"502 Bad Gateway":         answer(502, "text/plain", "headers: CANARY"),
		"not a list of pods":      answer(200, "application/json", `{"token": "CANARY"}`),
		"text/html":               answer(200, "text/html", "<p>CANARY"),
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &apiServer{pods: []corev1.Pod{*runningPod("old", "127.0.0.2")}}
				source, recorder := start(t, server)
				server.set(outage)
				discoverytest.Pass(5 * time.Minute)
				recorder.Want(t, "ns/old")
				status, log := source.Status(), recorder.Log.String()
				if status.State != module.Failing || !strings.Contains(status.Error, want) {
					t.Errorf("the status does not show it: %+v", status)
				}
				if strings.Count(log, want) != 1 || strings.Contains(status.Error+log, "CANARY") {
					t.Errorf("want one line and no secret in the log:\n%s", log)
				}
				age, failures := recorder.Metric(t, "age_seconds"), recorder.Metric(t, "failures_total")
				if age < 300 || failures == 0 || failures > 40 {
					t.Errorf("age %v, failures %v", age, failures)
				}

				server.set(nil, runningPod("new", "127.0.0.3"))
				discoverytest.Pass(time.Minute)
				recorder.Want(t, "ns/new")
				status, age = source.Status(), recorder.Metric(t, "age_seconds")
				if status.State != module.OK || age > (watchTime+debounce).Seconds() {
					t.Errorf("afterwards: age %v, %+v", age, status)
				}
			})
		})
	}
}

func TestOneFailingNamespaceAgesTheSourceAndSparesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &apiServer{}
		server.set(func(request *http.Request) (*http.Response, error) {
			if strings.Contains(request.URL.Path, "/closed/") {
				return reply(http.StatusForbidden, "text/plain", http.NoBody), nil
			}
			return nil, nil
		}, runningPod("p", "127.0.0.2"))
		source, recorder := start(t, server, "ns", "closed")
		discoverytest.Pass(2 * time.Minute)
		recorder.Want(t, "ns/p")
		status, age := source.Status(), recorder.Metric(t, "age_seconds")
		if !strings.Contains(status.Error, "namespace closed") || age < 120 {
			t.Errorf("age %v, %+v", age, status)
		}
	})
}

func TestAnExpiredWatchListsAgainAndIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &apiServer{}
		_, recorder := start(t, server)
		server.set(nil, runningPod("missed", "127.0.0.2"))
		server.send(t, watch.Error, statusOf(apierrors.NewResourceExpired("too old")))
		discoverytest.Pass(time.Second)
		recorder.Want(t, "ns/missed")
		if failures := recorder.Metric(t, "failures_total"); failures != 0 {
			t.Errorf("%v failures", failures)
		}
	})
}

func statusOf(err *apierrors.StatusError) metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return status
}

func TestARelistNeverGoesBackToOlderData(t *testing.T) {
	tooLarge := apierrors.NewTimeoutError("too large", 1)
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}
	jsonReply := func(status int, body any) (*http.Response, error) {
		text, err := json.Marshal(body)
		return reply(status, "application/json", io.NopCloser(bytes.NewReader(text))), err
	}
	for name, cacheCatchesUp := range map[string]bool{"the cache catches up": true, "the cache stays behind": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, deleted := &apiServer{}, runningPod("deleted", "127.0.0.2")
				server.set(nil, deleted)
				_, recorder := start(t, server)
				deleted.ResourceVersion = "7"
				server.send(t, watch.Deleted, deleted)

				// The next replica's cache still has the pod.
				stale := corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: []corev1.Pod{*deleted}}
				server.set(func(request *http.Request) (*http.Response, error) {
					switch query := request.URL.Query(); {
					case query.Has("watch") || !query.Has("resourceVersion"):
						return nil, nil
					case query.Get("resourceVersion") != "7" || query.Get("resourceVersionMatch") != "NotOlderThan":
						return jsonReply(http.StatusOK, stale)
					case cacheCatchesUp:
						return nil, nil
					default:
						return jsonReply(http.StatusGatewayTimeout, statusOf(tooLarge))
					}
				}, runningPod("new", "127.0.0.3"))
				server.send(t, watch.Error, statusOf(apierrors.NewResourceExpired("too old")))
				discoverytest.Pass(time.Second)
				recorder.Want(t, "ns/new")
			})
		})
	}
}

func TestSkippedPodsAreCountedAndOnlyMistakesAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, pending, portless := &apiServer{}, runningPod("pending", ""), runningPod("portless", "127.0.0.3")
		pending.Status.Phase, portless.Spec.Containers = corev1.PodPending, nil
		server.set(nil, runningPod("good", "127.0.0.2"), pending, portless)
		_, recorder := start(t, server)
		discoverytest.Pass(2 * time.Minute)
		for _, reason := range []string{"ineligible", "invalid"} {
			if got := recorder.Metric(t, "skipped", "reason="+reason); got != 1 {
				t.Errorf("%v pods are counted as %s, want 1", got, reason)
			}
		}
		if log := recorder.Log.String(); strings.Count(log, "level=WARN") != 1 || !strings.Contains(log, "name=ns/portless") {
			t.Errorf("want one warning, for the pod with no port:\n%s", log)
		}
	})
}

func TestABurstOfEventsIsOneList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &apiServer{}
		_, recorder := start(t, server)
		burst := func(kind watch.EventType, wantTargets, mostLists int) {
			before := recorder.Publications()
			for i := range 500 {
				server.send(t, kind, runningPod(fmt.Sprint(i), fmt.Sprintf("127.0.%d.%d", i/256, i%256)))
			}
			discoverytest.Pass(time.Second)
			if targets, lists := len(recorder.Targets()), recorder.Publications()-before; targets != wantTargets || lists > mostLists {
				t.Errorf("%s: %d targets in %d lists", kind, targets, lists)
			}
		}
		burst(watch.Added, 500, 2)
		burst(watch.Modified, 500, 0)
		burst(watch.Deleted, 0, 2)
		burst(watch.Bookmark, 0, 0)
	})
}

func TestTheNewestPodOnAnAddressWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, older, newer := &apiServer{}, runningPod("a", "127.0.0.2"), runningPod("b", "127.0.0.2")
		newer.CreationTimestamp = metav1.Now()
		server.set(nil, older, newer)
		_, recorder := start(t, server)
		recorder.Want(t, "ns/b")
	})
}

func TestNewNamesTheMistake(t *testing.T) {
	for want, settings := range map[string]config.Kubernetes{
		"set selector or namespaces":       {Node: "gpu-1"},
		"not a label selector":             {Selector: "app: llm"},
		`"a, b" is not a namespace's name`: {Namespaces: []string{"a, b"}},
		"not a node's name":                {Selector: "llm", Node: "$(NODE_NAME)"},
		"no pod can have a label named":    {Selector: "llm", PodLabels: map[string]string{"my team": "team"}},
		"no such file":                     {Selector: "llm", Kubeconfig: t.TempDir() + "/absent"},
	} {
		if _, err := New(&settings, discovery.Env{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
