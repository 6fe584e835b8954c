package discovery_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// targets reads words of the form NAME=URL.
func targets(t testing.TB, words string) []collector.Target {
	t.Helper()
	var list []collector.Target
	for word := range strings.FieldsSeq(words) {
		name, address, _ := strings.Cut(word, "=")
		u, err := targeturl.Parse(address)
		testbed.Must(t, err)
		list = append(list, collector.Target{Name: name, URL: u})
	}
	return list
}

// scripted is a source that answers what it is told to.
type scripted struct {
	*discovery.Module
	t      testing.TB
	result *discovery.Result
	err    error
}

func newScripted(t testing.TB, recorder *discoverytest.Recorder, name string) *scripted {
	s := &scripted{t: t}
	refresh := func(context.Context) (*discovery.Result, error) { return s.result, s.err }
	s.Module = discovery.NewModule(discovery.Source{Name: name, Refresh: refresh}, recorder.Env)
	return s
}

func (s *scripted) answer(result *discovery.Result, err error) {
	s.result, s.err = result, err
	s.RefreshNow(s.t.Context())
}

func (s *scripted) find(words string) { s.answer(&discovery.Result{Targets: targets(s.t, words)}, nil) }

// twoSources are on, in this order of precedence.
type twoSources struct {
	*discoverytest.Recorder
	t             testing.TB
	first, second *scripted
}

func newTwoSources(t testing.TB, static string) *twoSources {
	recorder := discoverytest.NewRecorder(t)
	s := &twoSources{recorder, t, newScripted(t, recorder, "first"), newScripted(t, recorder, "second")}
	s.reload(static)
	return s
}

func (s *twoSources) reload(static string) {
	labels := model.LabelSet{"cluster_name": "prod", "team": "all"}
	s.Env.Targets.Configure(labels, targets(s.t, static), []*discovery.Module{s.first.Module, s.second.Module})
}

// want takes the targets as words of the form SOURCE/NAME=HOST:PORT.
func (s *twoSources) want(words string) {
	s.t.Helper()
	var got []string
	for _, t := range s.Targets() {
		got = append(got, fmt.Sprintf("%s/%s=%s", t.Discovery, t.Name, t.URL.Host))
	}
	if !slices.Equal(got, strings.Fields(words)) {
		s.t.Errorf("got %q, want %q", got, words)
	}
}

func TestOneEndpointIsOneTargetByPrecedence(t *testing.T) {
	s := newTwoSources(t, "s=127.0.0.1:80")
	s.second.find("b=LOCALHOST:80/metrics")
	s.first.find("a=http://user:password@127.0.0.1/metrics/")
	s.want("static/s=127.0.0.1:80")
	want := []module.Note{{Name: "b", Reason: "it has the same endpoint as the static target s"}}
	if got := s.second.Status().Skipped; !slices.Equal(got, want) {
		t.Errorf("skipped %v, want %v", got, want)
	}
	if got := s.Metric(t, "skipped", "discovery=second", "reason=duplicate"); got != 1 {
		t.Errorf("%v duplicates are counted", got)
	}
	s.reload("")
	s.want("first/a=127.0.0.1")

	s.Env.Targets.Configure(nil, nil, []*discovery.Module{s.second.Module})
	s.first.find("off=h:1")
	s.want("second/b=localhost:80")
}

func TestNamesakesAreToldApart(t *testing.T) {
	s := newTwoSources(t, "a=h:1 h:9=h:9")
	s.first.find("a=h:2 a=h:2/x a=h:2?key=CANARY a=me:CANARY@h:2?key=other h:9=h:9/y")
	s.Want(t, "a", "a@h:2", "a@h:2/x", "a@h:2~2", "a@h:2~3", "h:9", "h:9/y")
}

func TestALiveTargetKeepsItsName(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*twoSources)
		want   string
	}{
		"a namesake comes before it": {
			func(s *twoSources) { s.second.find("qwen=new:1 qwen=old:1") },
			"second/qwen@new:1=new:1 second/qwen=old:1",
		},
		"a source of higher precedence finds a namesake": {
			func(s *twoSources) { s.first.find("qwen=new:1") },
			"first/qwen@new:1=new:1 second/qwen=old:1",
		},
		"a reload adds a static namesake": {
			func(s *twoSources) { s.reload("qwen=new:1") },
			"static/qwen@new:1=new:1 second/qwen=old:1",
		},
		"another source takes it over, behind a namesake": {
			func(s *twoSources) { s.first.find("qwen=new:1 qwen=old:1") },
			"first/qwen@new:1=new:1 first/qwen=old:1",
		},
		"a renamed one outlives its namesake": {
			func(s *twoSources) {
				s.second.find("qwen=old:1 qwen=new:1")
				s.second.find("qwen=new:1")
			},
			"second/qwen@new:1=new:1",
		},
		"a newcomer wants the name that a renamed one got": {
			func(s *twoSources) {
				s.second.find("qwen=old:1 qwen=new:1")
				s.first.find("qwen@new:1=third:1")
			},
			"first/qwen@new:1@third:1=third:1 second/qwen=old:1 second/qwen@new:1=new:1",
		},
		"its own source renames it": {
			func(s *twoSources) { s.second.find("llama=old:1") },
			"second/llama=old:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTwoSources(t, "")
			s.second.find("qwen=old:1")
			test.change(s)
			s.want(test.want)
		})
	}
}

func TestATargetsOwnLabelsWin(t *testing.T) {
	s, list := newTwoSources(t, ""), targets(t, "a=h:1")
	list[0].Labels = model.LabelSet{"team": "search"}
	s.first.answer(&discovery.Result{Targets: list}, nil)
	if got, want := s.Targets()[0].Labels, (model.LabelSet{"cluster_name": "prod", "team": "search"}); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(list[0].Labels) != 1 {
		t.Errorf("the source's own labels became %v", list[0].Labels)
	}
}

func TestOnlyAGoodAnswerResetsTheAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTwoSources(t, "")
		time.Sleep(time.Minute)
		for _, step := range []struct {
			name    string
			result  *discovery.Result
			err     error
			wantAge float64
		}{
			{"no result", nil, nil, 60},
			{"a result with an error", &discovery.Result{}, errors.New("broken"), 60},
			{"a partial result", &discovery.Result{Partial: true}, nil, 60},
			{"a result that gives its time", &discovery.Result{AsOf: time.Now().Add(-10 * time.Second)}, nil, 10},
			{"a plain result", &discovery.Result{}, nil, 0},
		} {
			s.first.answer(step.result, step.err)
			if age := s.Metric(t, "age_seconds", "discovery=first"); age != step.wantAge {
				t.Errorf("after %s the age is %v, want %v", step.name, age, step.wantAge)
			}
		}
		if failures := s.Metric(t, "failures_total", "discovery=first"); failures != 1 {
			t.Errorf("%v failures are counted", failures)
		}
	})
}

func TestTheListIsCompleteOnceEachSourceHasAnsweredOrHadItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTwoSources(t, "")
		await := func() string {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return fmt.Sprint(s.Env.Targets.AwaitComplete(ctx))
		}
		s.first.answer(nil, errors.New("connection refused"))
		s.second.answer(&discovery.Result{Partial: true}, nil)
		testbed.Contains(t, await(), "first and second discovery has not answered")
		s.second.find("")
		testbed.Contains(t, await(), "first discovery has not answered")

		s.reload("")
		time.Sleep(28 * time.Second)
		testbed.Contains(t, await(), "<nil>")
	})
}

func TestASourceThatIsRefusedIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newTwoSources(t, ""), time.Now()
		s.first.answer(nil, discovery.Permanent(errors.New("wrong token")))
		s.second.find("")
		testbed.Must(t, s.Env.Targets.AwaitComplete(t.Context()))
		if waited := time.Since(began); waited > 0 {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestAnUnknownRuntimeIsToldOnceAndStillScraped(t *testing.T) {
	s, list := newTwoSources(t, ""), targets(t, "good=h:1 typo=h:2 detected=h:3")
	list[0].Runtime, list[1].Runtime = "VLLM", "vlm"
	for range 3 {
		s.first.answer(&discovery.Result{Targets: list}, nil)
	}
	s.Want(t, "detected", "good", "typo")
	if warnings := s.first.Status().Warnings; len(warnings) != 1 || warnings[0].Name != "typo" {
		t.Errorf("got the warnings %v", warnings)
	}
	if log := s.Log.String(); strings.Count(log, `name=typo reason="unknown runtime \"vlm\"`) != 1 {
		t.Errorf("want one line, got:\n%s", log)
	}
}

func TestTheLiveViewNamesAnEngineThatCannotBeWatchedAndNotOneThatNeedNotBe(t *testing.T) {
	for _, pending := range []int{1, 107} {
		s := newTwoSources(t, "")
		result := &discovery.Result{Invalid: []module.Note{{Name: "qwen", Reason: "no port"}}}
		for i := range pending {
			result.Ineligible = append(result.Ineligible, module.Note{Name: fmt.Sprint("llama-", i), Reason: "it is pending"})
		}
		s.first.answer(result, nil)
		status := s.first.Status()
		status.Name = "first"
		got := live.Report{Sources: []module.Status{status}}.Notices()
		if want := []live.Notice{{Severity: "warning", Text: "first cannot watch 1 engine. qwen: no port"}}; !slices.Equal(got, want) {
			t.Errorf("beside %d pending ones: got %q, want %q", pending, got, want)
		}
	}
}

func TestTheStatusAndTheLogAreBoundedAndTheMetricIsNot(t *testing.T) {
	s := newTwoSources(t, "")
	var notes []module.Note
	for i := range 107 {
		notes = append(notes, module.Note{Name: fmt.Sprint(i)})
	}
	s.first.answer(&discovery.Result{Invalid: notes}, nil)
	if got := s.first.Status().Skipped; len(got) != 101 || got[100].Name != "7 more" {
		t.Errorf("the status lists %d, ending in %v", len(got), got[len(got)-1])
	}
	if lines := strings.Count(s.Log.String(), "level=WARN"); lines != 101 {
		t.Errorf("the log has %d warnings", lines)
	}
	if got := s.Metric(t, "skipped", "discovery=first", "reason=invalid"); got != 107 {
		t.Errorf("the metric is %v", got)
	}
}

func BenchmarkMerge(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var list []collector.Target
			for port := range size {
				list = append(list, targets(b, fmt.Sprintf("t%d=h:%[1]d", port+1))...)
			}
			set := discovery.NewSet(func([]collector.Target) {})
			for b.Loop() {
				set.Configure(nil, list, nil)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/target")
		})
	}
}
