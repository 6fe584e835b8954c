package gpustack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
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

func TestRecordedInstances(t *testing.T) {
	gpustacktest.EachRecording(t, "model-instances-*.json", func(t *testing.T, release string, content []byte) {
		recorded := gpustacktest.Decode[exchange](t, content)
		instances, err := recorded.client(t).Instances(t.Context())
		if strings.Contains(recorded.Request.Path, "perPage") {
			wantError(t, err, "but says its total is")
			return
		}
		testbed.Must(t, err)
		want := Instance{
			ID: 1, Name: "qwen3-aB3xZ", State: Running, ModelID: 1, ModelName: "qwen3",
			WorkerID: 1, WorkerIP: "127.0.0.1", Ports: []int{40000},
			Backend: "vLLM", BackendVersion: "0.11.0", DetectedVersion: DetectedVersion{Supported: release != "v2.0.3"},
			modelSource: modelSource{Source: "local_path", LocalPath: "/models/qwen3"}, GPUAssignment: GPUAssignment{GPUIndexes: []int{}},
		}
		if got := instances[len(instances)-1]; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		if second := instances[len(instances)-2]; second.ID == 2 && second.DistributedServers.SubordinateWorkers[0].WorkerID != 1 {
			t.Errorf("got %+v, want worker 1 as a subordinate", second)
		}
	})
}

func TestRecordedWorkersAndBenchmarks(t *testing.T) {
	gpustacktest.EachRecording(t, "workers-me.json", func(t *testing.T, _ string, content []byte) {
		me, err := gpustacktest.Decode[exchange](t, content).client(t).Me(t.Context())
		want := Worker{
			ID: 1, Name: "worker-1", Hostname: "worker-1", ClusterID: 1, Me: true,
			IP: "127.0.0.1", AdvertiseAddress: "127.0.0.1", Port: 10150, CreatedAt: me.CreatedAt, Status: me.Status,
		}
		if !reflect.DeepEqual(me, want) || me.CreatedAt == "" {
			t.Errorf("got %+v, %v", me, err)
		}
	})
	gpustacktest.EachRecording(t, "workers-filters.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range gpustacktest.Decode[[]exchange](t, content) {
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
	gpustacktest.EachRecording(t, "benchmarks-list.json", func(t *testing.T, release string, content []byte) {
		benchmarks, err := gpustacktest.Decode[exchange](t, content).client(t).Benchmarks(t.Context())
		if release == "v2.0.3" {
			wantError(t, err, "404")
		} else if len(benchmarks) != 1 || benchmarks[0].Name != "bench-1" || benchmarks[0].State != "pending" {
			t.Errorf("got %+v, %v", benchmarks, err)
		}
	})
}

func TestRecordedBackends(t *testing.T) {
	gpustacktest.EachRecording(t, "inference-backends-all.json", func(t *testing.T, _ string, content []byte) {
		backends, err := gpustacktest.Decode[exchange](t, content).client(t).Backends(t.Context())
		testbed.Must(t, err)
		for _, b := range backends {
			builtIn := slices.Contains([]string{"vLLM", "SGLang", "MindIE", "VoxBox"}, b.Name)
			if _, hasDefault := b.Versions[b.DefaultVersion]; b.BuiltIn != builtIn || builtIn && !hasDefault {
				t.Errorf("got %+v", b)
			}
		}
		if !slices.ContainsFunc(backends, func(b Backend) bool { return b.Name == "my-engine-custom" && b.DefaultVersion == "v1" }) {
			t.Errorf("the custom backend is not among %+v", backends)
		}
	})
}

func TestRecordedWatches(t *testing.T) {
	gpustacktest.EachRecording(t, "*.stream", func(t *testing.T, _ string, content []byte) {
		readable := 0
		count := func(e Event) {
			if e.Data.ID > 0 && e.Type >= Created && e.Type <= Deleted {
				readable++
			}
		}
		testbed.Must(t, exchange{Status: http.StatusOK, Body: content}.client(t).Watch(t.Context(), InstancesRoute, func() {}, count))
		if want := bytes.Count(content, []byte("}\n\n")); readable != want {
			t.Errorf("read %d of %d events", readable, want)
		}
	})
}

func TestRecordedVersionWrite(t *testing.T) {
	gpustacktest.EachRecording(t, "put-version-minimal.json", func(t *testing.T, _ string, content []byte) {
		recorded := gpustacktest.Decode[exchange](t, content)
		row := gpustacktest.Decode[Instance](t, recorded.Body)
		body, err := json.Marshal(versionUpdate{row.Name, row.ModelName, row.required(), "0.11.0"})
		testbed.Must(t, err)
		got, want := gpustacktest.Decode[map[string]string](t, body), gpustacktest.Decode[map[string]string](t, recorded.Request.Body)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", body, recorded.Request.Body)
		}
	})
}

func TestRecordedErrors(t *testing.T) {
	gpustacktest.EachRecording(t, "errors.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range gpustacktest.Decode[[]exchange](t, content) {
			_, err := recorded.client(t).Instances(t.Context())
			if StatusOf(err) != recorded.Status || strings.Contains(err.Error(), "{") {
				t.Errorf("%s: got %v, want status %d and none of the body", recorded.Request.Path, err, recorded.Status)
			}
		}
	})
}

func TestRecordedPathChecks(t *testing.T) {
	gpustacktest.EachRecording(t, "worker-file-exists.json", func(t *testing.T, _ string, content []byte) {
		for _, recorded := range gpustacktest.Decode[[]exchange](t, content) {
			exists, err := recorded.client(t).hasPath(t.Context(), "/models")
			answered := recorded.Status == http.StatusOK
			if (err == nil) != answered || exists != (answered && !strings.Contains(recorded.Request.Path, "missing")) {
				t.Errorf("%s: got %t, %v", recorded.Request.Path, exists, err)
			}
		}
	})
}
