package mapping

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPagePastALimitHasNoSamplesAndSaysWhich(t *testing.T) {
	shards := func(count int, families ...string) string {
		var lines strings.Builder
		for _, family := range families {
			for shard := range count {
				fmt.Fprintf(&lines, "vllm:%s{engine=\"%d\"} 1\n", family, shard)
			}
		}
		return lines.String()
	}
	named := func(label string, length int) string {
		return fmt.Sprintf("vllm:num_requests_waiting{%s=%q} 1\nvllm:num_requests_running 2", label, strings.Repeat("x", length))
	}
	six := []string{
		"num_requests_running", "num_requests_waiting", "num_requests_swapped", "kv_cache_usage_perc", "num_preemptions_total", "prefix_cache_hits_total",
	}
	set := withBuiltIn(t)
	for _, test := range []struct{ page, want string }{
		{shards(maxSeriesOfFamily, six[:5]...), ""},
		{shards(maxSeriesOfFamily, six...), "more unified series than the limit of 50000"},
		{shards(maxSeriesOfFamily+1, six[0]), "num_requests_running would have more series than the limit of 10000"},
		{named("model_name", 512), ""},
		{named("model_name", 513), "longer than the limit of 512 bytes"},
		{named("engine", 513), "longer than the limit of 512 bytes"},
	} {
		mapped := set.Map(Input{Page: read(t, test.page)}, nil)
		isRefused := mapped.Err() != nil
		if isRefused != (test.want != "") || isRefused != (len(mapped.Samples) == 0) || !strings.Contains(fmt.Sprint(mapped.Err()), test.want) {
			t.Errorf("%.60s: got %d samples and %v, want %q", test.page, len(mapped.Samples), mapped.Err(), test.want)
		}
	}
}
