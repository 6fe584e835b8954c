package gpustack

import (
	"hash/maphash"
	"slices"
	"strings"

	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// modelTraits is all that is kept of a model, whose environment and parameters may hold secrets.
type modelTraits struct {
	backend string
	// ineligible is the reason why none of its instances is scraped.
	ineligible       string
	disablesLogStats bool
	// followersServe says that each follower runs an API server, with the metrics of its own ranks.
	followersServe bool
	flags          modelFlags
	// notFound says that the rest is only what was last known.
	notFound bool
}

var digestSeed = maphash.MakeSeed()

func traitsOf(model api.Model, mappings *mapping.Set) modelTraits {
	traits := modelTraits{
		backend:          model.Backend,
		flags:            modelFlags{mappings.Launches().Flags(model.Parameters), maphash.String(digestSeed, strings.Join(model.Parameters, " "))},
		disablesLogStats: disablesLogStats(model.Parameters),
		followersServe:   makesFollowersServe(model.Parameters),
	}
	if model.RunCommand == "" {
		traits.flags.flags = append(traits.flags.flags, mappings.Launches().DefaultsOf(model.Backend, model.Parameters)...)
	}
	is := func(category string) bool { return slices.Contains(model.Categories, category) }
	switch {
	case is("image"):
		traits.ineligible = "it is an image model"
	case model.Backend == "VoxBox" || is("speech_to_text") || is("text_to_speech"):
		traits.ineligible = "it is an audio model"
	case model.Env["GPUSTACK_DISABLE_METRICS"] != "":
		traits.ineligible = "its model sets GPUSTACK_DISABLE_METRICS"
	}
	return traits
}

// disablesLogStats ignores the flag's value, as GPUStack does. vLLM takes any unambiguous prefix.
func disablesLogStats(parameters []string) bool {
	_, found := launch.Parameter(parameters, "disable-log-s", "disable-log-stats")
	return found
}

// makesFollowersServe looks for the flags with which GPUStack starts followers without --headless.
func makesFollowersServe(parameters []string) bool {
	isOn := func(name string) bool {
		value, found := launch.Parameter(parameters, name, name)
		return found && !slices.Contains([]string{"false", "0", "no", "off"}, value)
	}
	_, hasRank := launch.Parameter(parameters, "data-parallel-rank", "data-parallel-rank") // It implies an external load balancer.
	return hasRank || isOn("data-parallel-hybrid-lb") || isOn("data-parallel-external-lb")
}
