package launch_test

import (
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const flagMappings = `
runtimes: [{name: x, flags: {max_running_requests: {names: ['--max-num-s[eqs]', -np], unless: [--shared]}}}]`

var commandLines = []struct {
	args []string
	want float64
}{
	{[]string{"serve", "m", "--max-num-seqs", "8"}, 8},
	{[]string{"--max_num_seqs=8"}, 8},
	{[]string{"--max-num-seq", "8"}, 8},
	{[]string{"-np", "8"}, 8},
	{[]string{"--max-num-seqs 8", "--other"}, 8},
	{[]string{`--max-num-seqs="8"`}, 8},
	{[]string{"--max-num-seqs", "4", "--max-num-seqs", "8"}, 8},
	{[]string{"sh", "-c", "# --max-num-seqs 2\nexec serve --max-num-seqs \\\n  8; # --max-num-seqs 3\n"}, 8},
	{[]string{"--max-num-", "8"}, 0},
	{[]string{"--max-num-seqs-total", "8"}, 0},
	{[]string{"--max-num-seqs", "4", "--max-num-seqs", "$(LIMIT)"}, 0},
	{[]string{"--max-num-seqs"}, 0},
	{[]string{"-np", "-1"}, 0},
	{[]string{"--max-num-seqs", "8", "--shared"}, 0},
}

func flagSet(t testing.TB) *mapping.Set {
	layer, err := mapping.Parse("mine.yaml", []byte(flagMappings))
	testbed.Must(t, err)
	set, err := mapping.New(mapping.Options{}, layer)
	testbed.Must(t, err)
	return set
}

func TestFlagsAreReadAsTheEnginesParserWould(t *testing.T) {
	set := flagSet(t)
	for _, test := range commandLines {
		var got float64
		for _, flag := range set.Launches().Flags(test.args) {
			got += flag.Value
		}
		if got != test.want {
			t.Errorf("%q: got %v, want %v", test.args, got, test.want)
		}
	}
}

func FuzzReadFlags(f *testing.F) {
	for _, test := range commandLines {
		f.Add(strings.Join(test.args, "\x00"))
	}
	set := flagSet(f)
	f.Fuzz(func(t *testing.T, commandLine string) {
		for _, flag := range set.Launches().Flags(strings.Split(commandLine, "\x00")) {
			if flag.Value < 1 || flag.Name != "--max-num-seqs" && flag.Name != "-np" {
				t.Fatalf("got %+v", flag)
			}
		}
	})
}
