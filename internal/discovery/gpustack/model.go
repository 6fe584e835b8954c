package gpustack

import (
	"hash/maphash"
	"slices"
	"strings"

	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/mapping"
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
	flags := parseFlags(model.Parameters)
	traits := modelTraits{
		backend:          model.Backend,
		flags:            modelFlags{mappings.Launches().Flags(model.Parameters), maphash.String(digestSeed, strings.Join(model.Parameters, " "))},
		disablesLogStats: slices.ContainsFunc(flags, flag.disablesLogStats),
		followersServe:   slices.ContainsFunc(flags, flag.makesFollowersServe),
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

// flag is a word of a model's parameters, in lower case and without its dashes, and the word that may be its value.
type flag struct{ name, value string }

// parseFlags takes entries that may each hold several flags, with values and quotes. vLLM takes _ for -.
func parseFlags(parameters []string) []flag {
	words := strings.Fields(strings.ToLower(strings.Join(parameters, " ")))
	flags := make([]flag, len(words))
	for i, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		if !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		flags[i] = flag{strings.Trim(strings.ReplaceAll(name, "_", "-"), `-"'`), strings.Trim(value, `"'`)}
	}
	return flags
}

// disablesLogStats ignores the flag's value, as GPUStack does. vLLM takes any unambiguous prefix.
func (f flag) disablesLogStats() bool {
	return strings.HasPrefix(f.name, "disable-log-s") && strings.HasPrefix("disable-log-stats", f.name)
}

// makesFollowersServe is true of the flags for which GPUStack starts followers without --headless.
func (f flag) makesFollowersServe() bool {
	switch f.name {
	case "data-parallel-hybrid-lb", "data-parallel-external-lb":
		return !slices.Contains([]string{"false", "0", "no", "off"}, f.value)
	case "data-parallel-rank": // It implies an external load balancer.
		return true
	}
	return false
}
