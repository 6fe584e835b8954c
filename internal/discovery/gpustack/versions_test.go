package gpustack

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// writerOf returns a writer, and instance 1 as the server lists it now.
func writerOf(t *testing.T, server *gpustacktest.Server) (*versionWriter, api.Instance) {
	client := newSource(t, server).client
	instances, err := client.Instances(t.Context())
	testbed.Must(t, err)
	return newVersionWriter(client, discard), instances[0]
}

func TestVersionIsWrittenOnceWithTheSmallestBody(t *testing.T) {
	for source, field := range map[string]string{
		"local_path":  "local_path",
		"huggingface": "huggingface_repo_id",
		"model_scope": "model_scope_model_id",
	} {
		server := gpustacktest.Start(t, gpustacktest.V21)
		row := instance(1)
		row.Source, row.DetectedVersion = source, "0.9.0"
		server.PutInstance(row)
		writer, listed := writerOf(t, server)
		row.State, row.ModelName = "error", "renamed"
		for range 2 {
			server.PutInstance(row) // The second time, this undoes our write as the worker can.
			writer.probed(listed, "0.11.0")
			testbed.Must(t, writer.writeAll(t.Context()))
		}
		const body = `{"name":"m-1","model_name":"renamed","source":%q,%q:"models/renamed","api_detected_backend_version":"0.11.0"}`
		want := fmt.Sprintf(body, source, field)
		if puts := server.Requests(http.MethodPut, "/"); len(puts) != 1 || puts[0].Body != want {
			t.Errorf("got %v, want one of %s", puts, want)
		}
	}
}

func TestVersionIsNotWrittenInVain(t *testing.T) {
	for name, change := range map[string]func(*gpustacktest.Server, gpustacktest.Instance){
		"stored":    func(s *gpustacktest.Server, i gpustacktest.Instance) { i.DetectedVersion = "0.11.0"; s.PutInstance(i) },
		"restarted": func(s *gpustacktest.Server, i gpustacktest.Instance) { i.RestartCount++; s.PutInstance(i) },
		"deleted":   func(s *gpustacktest.Server, i gpustacktest.Instance) { s.Delete(gpustacktest.Instances, i.ID) },
		"forbidden": func(s *gpustacktest.Server, _ gpustacktest.Instance) {
			s.Break("/", gpustacktest.Status(http.StatusForbidden))
		},
	} {
		server := gpustacktest.Start(t, gpustacktest.V22)
		server.PutInstance(instance(1))
		writer, listed := writerOf(t, server)
		writer.probed(listed, "0.11.0")
		change(server, instance(1))
		testbed.Must(t, writer.writeAll(t.Context()))
		server.Heal()
		testbed.Must(t, writer.writeAll(t.Context()))
		if puts := server.Requests(http.MethodPut, "/"); len(puts) > 0 {
			t.Errorf("%s: got %v", name, puts)
		}
		if writer.keepOnly(nil); len(writer.probes) > 0 {
			t.Errorf("%s: the probe is still kept", name)
		}
	}
}

func TestVersionIsWrittenOnceTheServerRecovers(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	r.PutInstance(instance(1))
	r.Break(gpustacktest.Instances+"/1", gpustacktest.Status(http.StatusInternalServerError))
	r.start()
	r.awaitTargets("m-1")
	r.Targets()[0].OnVersion("0.11.0")
	r.awaitStatus("gpustack_versions", module.Failing, "500")
	r.Heal()
	r.awaitStatus("gpustack_versions", module.OK, "server: 1.")
	r.eventually(func() error {
		if stored := r.Targets()[0].StoredVersion; stored != "0.11.0" {
			return fmt.Errorf("the stored version is %q", stored)
		}
		return nil
	})
}

func TestNoVersionIsWrittenTo20(t *testing.T) {
	r := newRig(t, gpustacktest.V20)
	r.PutInstance(instance(1))
	r.start()
	r.awaitTargets("m-1")
	if r.Targets()[0].OnVersion != nil {
		t.Error("the target would report its version")
	}
}
