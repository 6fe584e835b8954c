package gpustack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// exchange is a request and its reply, recorded from a real server.
type exchange struct {
	Request struct {
		Path, Authorization string
		Body                json.RawMessage
	}
	Status int
	Body   json.RawMessage
	// Summary is an excerpt, which some recordings have in place of the body.
	Summary json.RawMessage `json:"body_summary"`
}

func (e exchange) client(t *testing.T) *Client {
	return clientOf(t, func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: e.Status, Body: io.NopCloser(bytes.NewReader(e.Body))}, nil
	})
}

// eachRecording checks the files of every release that match a pattern.
func eachRecording(t *testing.T, pattern string, check func(t *testing.T, release string, content []byte)) {
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "recorded", "gpustack"), "*", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recording matches %s: %v", pattern, err)
	}
	for _, path := range paths {
		release := filepath.Base(filepath.Dir(path))
		content := []byte(testbed.ReadFile(t, path))
		t.Run(release+"/"+filepath.Base(path), func(t *testing.T) { check(t, release, content) })
	}
}

func decoded[Value any](t *testing.T, content []byte) (value Value) {
	t.Helper()
	testbed.Must(t, json.Unmarshal(content, &value))
	return value
}

func TestRecordedInstances(t *testing.T) {
	eachRecording(t, "model-instances-*.json", func(t *testing.T, release string, content []byte) {
		recorded := decoded[exchange](t, content)
		instances, err := recorded.client(t).Instances(t.Context())
		if strings.Contains(recorded.Request.Path, "perPage") {
			wantError(t, err, "but says its total is")
			return
		}
		testbed.Must(t, err)
		want := Instance{
			ID: 1, Name: "qwen3-aB3xZ", State: running, ModelID: 1, ModelName: "qwen3", WorkerID: 1, WorkerIP: "127.0.0.1", Ports: []int{40000},
			Backend: "vLLM", BackendVersion: "0.11.0", DetectedVersion: detectedVersion{supported: release != "v2.0.3"},
			modelSource: modelSource{Source: "local_path", LocalPath: "/models/qwen3"},
		}
		if got := instances[len(instances)-1]; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		if second := instances[len(instances)-2]; second.ID == 2 && second.DistributedServers.SubordinateWorkers[0].WorkerID != 1 {
			t.Errorf("got %+v, want worker 1 as a subordinate", second)
		}
	})
}

func TestRecordedModels(t *testing.T) {
	eachRecording(t, "models-list.json", func(t *testing.T, _ string, content []byte) {
		var got []modelTraits
		for _, m := range decoded[struct{ Body struct{ Items []modelRow } }](t, content).Body.Items {
			got = append(got, m.traits())
		}
		want := []modelTraits{{}, {backend: "VoxBox", skip: "it is an audio model"}, {backend: "SGLang"}, {backend: "vLLM"}}
		if !slices.Equal(got[max(0, len(got)-len(want)):], want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRecordedWorkersAndBenchmarks(t *testing.T) {
	eachRecording(t, "workers-me.json", func(t *testing.T, _ string, content []byte) {
		me, err := decoded[exchange](t, content).client(t).Me(t.Context())
		want := Worker{ID: 1, Name: "worker-1", ClusterID: 1, Me: true, IP: "127.0.0.1", AdvertiseAddress: "127.0.0.1", Port: 10150, CreatedAt: me.CreatedAt}
		if me != want || me.CreatedAt == "" {
			t.Errorf("got %+v, %v", me, err)
		}
	})
	eachRecording(t, "workers-filters.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range decoded[[]exchange](t, content) {
			if recorded.Body == nil {
				recorded.Body = recorded.Summary
			}
			if workers, err := recorded.client(t).Workers(t.Context()); (len(workers) > 0) != (recorded.Status == http.StatusOK) {
				t.Errorf("%+v: got %+v, %v", recorded.Request, workers, err)
			}
			listsUs := strings.Contains(recorded.Request.Authorization, "WORKER_TOKEN") && !strings.Contains(recorded.Request.Path, "name=")
			if me, err := recorded.client(t).Me(t.Context()); (err == nil) != listsUs || listsUs && me.ID != 1 {
				t.Errorf("%+v: took %+v for this worker, %v", recorded.Request, me, err)
			}
		}
	})
	eachRecording(t, "benchmarks-list.json", func(t *testing.T, release string, content []byte) {
		benchmarks, err := decoded[exchange](t, content).client(t).Benchmarks(t.Context())
		if release == "v2.0.3" {
			wantError(t, err, "404")
		} else if len(benchmarks) != 1 || benchmarks[0].Name != "bench-1" || benchmarks[0].State != "pending" {
			t.Errorf("got %+v, %v", benchmarks, err)
		}
	})
}

func TestRecordedBackends(t *testing.T) {
	eachRecording(t, "inference-backends-all.json", func(t *testing.T, _ string, content []byte) {
		cache := newBackendCache(decoded[exchange](t, content).client(t), discard)
		testbed.Must(t, cache.load(t.Context()))
		for _, b := range cache.Status().Backends {
			builtIn := slices.Contains([]string{"vLLM", "SGLang", "MindIE", "VoxBox"}, b.Name)
			if b.BuiltIn != builtIn || builtIn && !slices.Contains(b.Versions, b.DefaultVersion) {
				t.Errorf("got %+v", b)
			}
		}
		testbed.Must(t, testbed.Gather(t, cache).Select("inference_exporter_backend_info", "backend=my-engine-custom", "default_version=v1").Is(1))
	})
}

func TestRecordedWatches(t *testing.T) {
	eachRecording(t, "*.stream", func(t *testing.T, _ string, content []byte) {
		l := newLoop("test", exchange{Status: http.StatusOK, Body: content}.client(t), discard)
		events := 0
		count := func(e event) bool {
			events++
			return e.Data.ID <= 0 || e.Type < 1 || e.Type > eventDeleted
		}
		wantError(t, l.stream(t.Context(), watch{newFilter: func() func(event) bool { return count }}, func() {}), "EOF")
		if want := bytes.Count(content, []byte("}\n\n")); events != want || len(l.changed) > 0 {
			t.Errorf("read %d of %d events; some unreadable: %t", events, want, len(l.changed) > 0)
		}
	})
}

func TestRecordedVersionWrite(t *testing.T) {
	eachRecording(t, "put-version-minimal.json", func(t *testing.T, _ string, content []byte) {
		recorded := decoded[exchange](t, content)
		row := decoded[Instance](t, recorded.Body)
		body, err := json.Marshal(versionUpdate{row.Name, row.ModelName, row.required(), "0.11.0"})
		testbed.Must(t, err)
		if !reflect.DeepEqual(decoded[map[string]string](t, body), decoded[map[string]string](t, recorded.Request.Body)) {
			t.Errorf("got %s, want %s", body, recorded.Request.Body)
		}
	})
}

func TestRecordedErrors(t *testing.T) {
	eachRecording(t, "errors.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range decoded[[]exchange](t, content) {
			_, err := recorded.client(t).Instances(t.Context())
			if statusOf(err) != recorded.Status || strings.Contains(err.Error(), "{") {
				t.Errorf("%s: got %v, want status %d and none of the body", recorded.Request.Path, err, recorded.Status)
			}
		}
	})
}

func TestRecordedPathChecks(t *testing.T) {
	eachRecording(t, "worker-file-exists.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range decoded[[]exchange](t, content) {
			exists, err := recorded.client(t).hasPath(t.Context(), "/models")
			answered := recorded.Status == http.StatusOK
			if (err == nil) != answered || exists != (answered && !strings.Contains(recorded.Request.Path, "missing")) {
				t.Errorf("%s: got %t, %v", recorded.Request.Path, exists, err)
			}
		}
	})
}
