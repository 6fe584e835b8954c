package mapping_test

import (
	"fmt"
	"log"

	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// A page saved with curl is mapped with the built-in rules.
func ExampleSet_Map() {
	saved := []byte(`
sglang:num_running_reqs{model_name="qwen",tp_rank="0"} 5
sglang:num_running_reqs{model_name="qwen",tp_rank="1"} 5
sglang:token_usage{model_name="qwen",tp_rank="0"} 0.25
`)
	set, err := mapping.New(mapping.Options{Prefix: "llm_"}, mapping.Builtin())
	if err != nil {
		log.Fatal(err)
	}
	const maxSamples = 100_000
	parsed, err := page.Read(saved, nil, maxSamples)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range set.Map(mapping.Input{Page: parsed}, nil).Samples {
		fmt.Printf("%s{%s} %g\n", s.Series.Family.Name, s.Series.Labels, s.Value)
	}
	// Output:
	// llm_num_requests_running{model_name="qwen",runtime="SGLang"} 5
	// llm_kv_cache_usage_ratio{model_name="qwen",runtime="SGLang"} 0.25
}
