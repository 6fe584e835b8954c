package gpustack

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

const running = "running"

// target returns what to scrape for an instance, or the reason for not scraping it.
func (f *finder) target(me Worker, instance Instance) (_ collector.Target, reason string) {
	traits, known := f.models[instance.ModelID]
	switch {
	case instance.State != running:
		reason = "its state is " + instance.State
	case !known:
		reason = "its model could not be fetched"
	case traits.skip != "":
		reason = traits.skip
	case traits.disablesLogStats && cmp.Or(traits.backend, instance.Backend) == "vLLM":
		reason = "its model has --disable-log-stats, so vLLM serves no engine metrics"
	case instance.WorkerIP == "" || len(instance.Ports) == 0:
		reason = "it has no address and port yet"
	}
	if reason != "" {
		return collector.Target{}, reason
	}
	address, err := serverURL(instance.WorkerIP, instance.Ports[0])
	if err := cmp.Or(err, target.CheckName(instance.Name)); err != nil {
		return collector.Target{}, err.Error()
	}

	t := collector.Target{
		Name: instance.Name,
		URL:  address,
		Labels: model.LabelSet{
			"worker_id":         idLabel(me.ID),
			"worker_name":       model.LabelValue(me.Name),
			"model_id":          idLabel(instance.ModelID),
			"model_name":        model.LabelValue(instance.ModelName),
			"model_instance_id": idLabel(instance.ID),
		},
		Incarnation:     instance.incarnation(),
		Optional:        !f.backends.isBuiltIn(traits.backend),
		StoredVersion:   instance.DetectedVersion.text,
		DeclaredVersion: instance.BackendVersion,
		HTTPClient:      f.engineClient,
	}
	// Giving a model another backend leaves its instances running the old one, which is then detected.
	if instance.Backend == "" || instance.Backend == traits.backend {
		t.Runtime = traits.backend
	}
	if f.versions != nil && instance.DetectedVersion.supported {
		t.OnVersion = func(version string) { f.versions.probed(instance, version) }
	}
	return t, ""
}

func idLabel(id int) model.LabelValue { return model.LabelValue(strconv.Itoa(id)) }

func serverURL(host string, port int) (*url.URL, error) {
	address, err := target.ParseURL(net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil || !strings.EqualFold(address.Hostname(), host) {
		return nil, fmt.Errorf("host %q and port %d are not an address", host, port)
	}
	return address, nil
}

// incarnation differs for each process that has served an instance.
func (i Instance) incarnation() string { return fmt.Sprintf("%d/%d/%d", i.ID, i.RestartCount, i.PID) }

// modelTraits is all that is kept of a model, whose environment and parameters may hold secrets.
type modelTraits struct {
	backend          string
	disablesLogStats bool
	// skip is the reason why none of its instances is scraped.
	skip string
}

type modelRow struct {
	ID         int               `json:"id"`
	Backend    string            `json:"backend"`
	Parameters []string          `json:"backend_parameters"`
	Env        map[string]string `json:"env"`
	Categories []string          `json:"categories"`
}

func (c *Client) model(ctx context.Context, id int) (modelTraits, error) {
	r := get(modelsRoute+"/"+strconv.Itoa(id), nil)
	m, err := fetch[modelRow](ctx, c, r)
	if err == nil && m.ID != id {
		err = r.failed(errForeignReply)
	}
	return m.traits(), err
}

func (m modelRow) traits() modelTraits {
	traits := modelTraits{backend: m.Backend, disablesLogStats: slices.ContainsFunc(m.Parameters, disablesLogStats)}
	switch {
	case slices.Contains(m.Categories, "image"):
		traits.skip = "it is an image model"
	case m.Backend == "VoxBox" || slices.Contains(m.Categories, "speech_to_text") || slices.Contains(m.Categories, "text_to_speech"):
		traits.skip = "it is an audio model"
	case m.Env["GPUSTACK_DISABLE_METRICS"] != "":
		traits.skip = "its model sets GPUSTACK_DISABLE_METRICS"
	}
	return traits
}

// disablesLogStats looks in one entry of a model's parameters, which may hold several flags with values and quotes.
// As in GPUStack, the flag's value plays no part. vLLM takes _ for -, and any unambiguous prefix.
func disablesLogStats(entry string) bool {
	return slices.ContainsFunc(strings.Fields(strings.ToLower(entry)), func(word string) bool {
		flag, _, _ := strings.Cut(strings.ReplaceAll(word, "_", "-"), "=")
		flag = strings.Trim(flag, `-"'`)
		return strings.HasPrefix(flag, "disable-log-s") && strings.HasPrefix("disable-log-stats", flag)
	})
}
