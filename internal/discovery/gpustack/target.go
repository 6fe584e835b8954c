package gpustack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// addInstance adds what this worker runs of an instance, as a target or with the reason why it is none.
func (s *source) addInstance(result *discovery.Result, me api.Worker, instance api.Instance) {
	traits, known := s.models[instance.ModelID]
	name := instance.Name
	var follower *api.SubordinateWorker
	if position := followerPosition(instance, me.ID); position >= 0 {
		name, follower = instance.FollowerName(position), &instance.DistributedServers.SubordinateWorkers[position]
	}
	skip := func(notes *[]module.Note, reason string) {
		*notes = append(*notes, module.Note{Name: name, Reason: reason})
		if holder, holds := holderOf(me, instance, follower); holds {
			result.Holders = append(result.Holders, discovery.Local{Target: holder})
		}
	}
	if instance.State == api.Running && !known {
		skip(&result.Invalid, "its model could not be fetched")
		result.Partial = true
		return
	}
	if reason := whyIneligible(instance, follower, traits); reason != "" {
		if slices.Contains(loadingStates, instance.State) {
			skip(&result.Loading, reason)
		} else {
			skip(&result.Ineligible, reason)
		}
		return
	}
	t, err := s.target(me, instance, follower, traits)
	if err != nil {
		skip(&result.Invalid, err.Error())
		return
	}
	result.Targets = append(result.Targets, t)
	if traits.notFound {
		const reason = "the server answers 404 for its model, which may have moved to another cluster; it is scraped with the model's last known settings"
		result.Warnings = append(result.Warnings, module.Note{Name: name, Reason: reason})
	}
	if traits.followersServe {
		result.Ineligible = append(result.Ineligible, otherFollowers(instance, me.ID)...)
	}
}

var loadingStates = []string{"initializing", "downloading", "starting"}

// whyIneligible is empty for what should be scraped. follower is nil on the main worker.
func whyIneligible(instance api.Instance, follower *api.SubordinateWorker, traits modelTraits) string {
	switch {
	case instance.State != api.Running:
		return "its state is " + instance.State
	case traits.ineligible != "":
		return traits.ineligible
	case traits.disablesLogStats && cmp.Or(traits.backend, instance.Backend) == "vLLM":
		return "its model has --disable-log-stats, so vLLM serves no engine metrics"
	case follower == nil:
		return ""
	case !traits.followersServe:
		return "it is a follower with no API server; the main worker has the instance's metrics"
	case follower.State != api.Running:
		return "its state is " + follower.State
	}
	return ""
}

func otherFollowers(instance api.Instance, workerID int) []module.Note {
	var notes []module.Note
	for position, follower := range instance.DistributedServers.SubordinateWorkers {
		if follower.WorkerID != workerID {
			reason := fmt.Sprintf("it is a follower with metrics of its own, which are left to the exporter on worker %d", follower.WorkerID)
			notes = append(notes, module.Note{Name: instance.FollowerName(position), Reason: reason})
		}
	}
	return notes
}

// target gives a follower its instance's name and labels, so that GPUStack's dashboard adds up the whole instance.
func (s *source) target(me api.Worker, instance api.Instance, follower *api.SubordinateWorker, traits modelTraits) (collector.Target, error) {
	flags := s.flags[instance.Incarnation()].flags
	if follower != nil {
		// It listens on the port that the main worker chose.
		instance.WorkerIP, instance.PID = cmp.Or(follower.WorkerIP, me.IP), follower.PID
	}
	if instance.WorkerIP == "" || len(instance.Ports) == 0 {
		return collector.Target{}, errors.New("it has no address and port yet")
	}
	address, err := api.URL(instance.WorkerIP, instance.Ports[0])
	if err != nil {
		return collector.Target{}, err
	}
	if err := naming.CheckName(instance.Name); err != nil {
		return collector.Target{}, err
	}

	t := collector.Target{
		Name:            instance.Name,
		URL:             address,
		Labels:          labelsOf(me, instance),
		GPUs:            claimOf(me, instance, follower),
		Flags:           flags,
		Incarnation:     instance.Incarnation(),
		Optional:        !s.backends.isBuiltIn(traits.backend),
		StoredVersion:   instance.DetectedVersion.Text,
		DeclaredVersion: instance.BackendVersion,
		HTTPClient:      s.settings.EngineHTTPClient,
	}
	// Giving a model another backend leaves its instances running the old one, which is then detected.
	if instance.Backend == "" || instance.Backend == traits.backend {
		t.Runtime = traits.backend
	}
	if s.versions != nil && instance.DetectedVersion.Supported && follower == nil {
		t.OnVersion = func(version string) { s.versions.probed(instance, version) }
	}
	return t, nil
}

func labelsOf(me api.Worker, instance api.Instance) model.LabelSet {
	return model.LabelSet{
		"worker_id":         idLabel(me.ID),
		"worker_name":       model.LabelValue(me.Name),
		"model_id":          idLabel(instance.ModelID),
		naming.ModelLabel:   model.LabelValue(instance.ModelName),
		"model_instance_id": idLabel(instance.ID),
	}
}

func idLabel(id int) model.LabelValue { return model.LabelValue(strconv.Itoa(id)) }
