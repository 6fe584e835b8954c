package discovery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// targets reads words of the form NAME=URL.
func targets(t testing.TB, words string) []collector.Target {
	t.Helper()
	var list []collector.Target
	for word := range strings.FieldsSeq(words) {
		name, address, _ := strings.Cut(word, "=")
		u, err := target.ParseURL(address)
		testbed.Must(t, err)
		list = append(list, collector.Target{Name: name, URL: u})
	}
	return list
}

type observed struct {
	*Set
	published []collector.Target
}

func newObserved(static []collector.Target) *observed {
	o := &observed{}
	o.Set = NewSet(func(list []collector.Target) { o.published = list })
	o.Configure(model.LabelSet{"cluster_name": "prod", "team": "all"}, static, precedence[1:])
	return o
}

func (o *observed) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, found := range o.published {
		got = append(got, found.Discovery+" "+found.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneEndpointIsOneTargetByPrecedence(t *testing.T) {
	o := newObserved(targets(t, "s=127.0.0.1:80"))
	o.Update(Registration, targets(t, "r=http://user:password@127.0.0.1"))
	o.Update(File, targets(t, "f=LOCALHOST:80/metrics"))
	o.Update(Kubernetes, targets(t, "k=127.0.0.1/metrics/"))
	o.Update(GPUStack, targets(t, "g=127.0.0.1/"))
	o.want(t, "static s")
	if got, want := o.Skipped(File, nil), (module.Skipped{Name: "f", Reason: "the same endpoint as the static target s"}); len(got) != 1 || got[0] != want {
		t.Errorf("got %v, want %v", got, want)
	}
	o.Configure(nil, nil, precedence[1:])
	o.want(t, "gpustack g")
	o.Update(GPUStack, nil)
	o.want(t, "kubernetes k")
	o.Configure(nil, nil, []Source{File, Registration})
	o.want(t, "file f")
	o.Update(File, nil)
	o.Update(Kubernetes, targets(t, "off=127.0.0.1"))
	o.want(t, "registration r")
}

func TestNamesakesAreToldApart(t *testing.T) {
	o := newObserved(targets(t, "a=h:1 h:9=h:9"))
	o.Update(File, targets(t, "a=h:2 a=h:2/x a=h:2?key=CANARY a=me:CANARY@h:2?key=other h:9=h:9/y"))
	o.want(t, "static a", "static h:9", "file a@h:2", "file a@h:2/x", "file a@h:2~2", "file a@h:2~3", "file h:9/y")
}

func TestARenamedTargetDoesNotInheritItsNamesakesSeries(t *testing.T) {
	o := newObserved(nil)
	o.Update(File, targets(t, "a=h:1 a=h:2"))
	o.Update(File, targets(t, "a=h:2"))
	o.want(t, "file a@h:2")
	o.Update(File, targets(t, "b=h:2"))
	o.want(t, "file b")
}

func TestATargetsOwnLabelsWin(t *testing.T) {
	o, list := newObserved(nil), targets(t, "a=h:1")
	list[0].Labels = model.LabelSet{"team": "search"}
	o.Update(File, list)
	if got, want := o.published[0].Labels, (model.LabelSet{"cluster_name": "prod", "team": "search"}); !got.Equal(want) || len(list[0].Labels) != 1 {
		t.Errorf("got %v, want %v; the source's own are now %v", got, want, list[0].Labels)
	}
}

func TestOnlyConfirmingResetsTheAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newObserved(nil)
		age := func(want float64) {
			t.Helper()
			testbed.Must(t, testbed.Gather(t, o).Select("inference_exporter_discovery_age_seconds", "discovery=file").Is(want))
		}
		time.Sleep(time.Minute)
		o.Replace(File, targets(t, "a=h:1"))
		o.Failed(File)
		o.Confirm(File, time.Time{})
		age(60)
		o.Confirm(File, time.Now().Add(-10*time.Second))
		age(10)
		o.Update(File, nil)
		age(0)
		testbed.Must(t, testbed.Gather(t, o).Select("inference_exporter_discovery_failures_total", "discovery=file").Is(1))
	})
}

func TestSkippedIsBounded(t *testing.T) {
	got := newObserved(nil).Skipped(File, make([]module.Skipped, maxSkipped+7))
	if len(got) != maxSkipped+1 || got[maxSkipped].Name != "7 more" {
		t.Errorf("got %d, ending in %v", len(got), got[len(got)-1])
	}
}

func BenchmarkReplace(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var list []collector.Target
			for port := range size {
				list = append(list, targets(b, fmt.Sprintf("t%d=h:%[1]d", port+1))...)
			}
			o := newObserved(nil)
			for b.Loop() {
				o.Replace(File, list)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/target")
		})
	}
}
