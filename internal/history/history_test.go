package history

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

var start = time.Unix(1e9, 0)

// busy is an engine that has made 100 tokens a second since the start.
func busy(elapsed time.Duration) []*Reading {
	r := &Reading{}
	r.Gauges[Running], r.Totals.Counters[GeneratedTokens] = figure.Of(3), figure.Of(100*elapsed.Seconds())
	count := math.Floor(elapsed.Seconds())
	r.Totals.InterToken = Histogram{count, count / 50, make([]float64, 22), slices.Repeat([]float64{count}, 22), true}
	r.Totals.FirstToken = r.Totals.InterToken
	return []*Reading{r}
}

func scrapeAt(elapsed time.Duration) Scrape {
	return Scrape{At: start.Add(elapsed), Window: DefaultWindow, State: Up}
}

func record(interval, length time.Duration) *Recorder {
	var r Recorder
	for elapsed := time.Duration(0); elapsed <= length; elapsed += interval {
		r.Add(scrapeAt(elapsed), busy(elapsed))
	}
	return &r
}

func TestAnHourIsKeptAtAnyPaceAndLosesNoToken(t *testing.T) {
	for interval, want := range map[time.Duration]int{100 * time.Millisecond: 268, time.Second: 258, 15 * time.Second: 241, time.Minute: 61} {
		r := record(interval, 90*time.Minute)
		moments := r.Target().Hour()
		if len(moments) < want-1 || len(moments) > want+1 || r.Memory() > 80<<10 {
			t.Errorf("every %s: %d moments in %d bytes, want %d", interval, len(moments), r.Memory(), want)
		}
		var tokens, seconds, observed float64
		for _, m := range moments[1:] {
			tokens, seconds, observed = tokens+m.Measures[Generated].Value, seconds+m.Measures[InterTokenSeconds].Value, observed+m.Measures[InterTokens].Value
		}
		span := moments[len(moments)-1].At.Sub(moments[0].At)
		if span < 59*time.Minute || span > hour || math.Abs(tokens-100*span.Seconds()) > 1 || math.Abs(seconds/observed-0.02) > 1e-6 {
			t.Errorf("every %s: %v tokens in %s, at %v s each", interval, tokens, span, seconds/observed)
		}
		if rate := r.Target().Tokens.PerSecond; math.Abs(rate.Value-100) > 1e-6 {
			t.Errorf("every %s: %v tokens a second", interval, rate)
		}
	}
}

func TestTheEstimateOfMemoryIsCloseAndNotLow(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const targets = 50
	before, recorders := heap(), make([]*Recorder, targets)
	for i := range recorders {
		recorders[i] = record(4*time.Second, 70*time.Minute)
	}
	if held, estimate := (heap()-before)/targets, recorders[0].Memory(); held > estimate || held < estimate/2 {
		t.Errorf("a history takes %d bytes, and is taken for %d", held, estimate)
	}
	runtime.KeepAlive(recorders)
}

func TestAnOutageIsAGapAndEventsAreBounded(t *testing.T) {
	r := record(15*time.Second, time.Minute)
	earlier, earlierHour := r.Target(), r.Target().Hour()
	add := func(seconds time.Duration, edit func(*Scrape), readings []*Reading) {
		scrape := scrapeAt(seconds * time.Second)
		edit(&scrape)
		r.Add(scrape, readings)
	}
	add(75, func(s *Scrape) { s.Version = "1.0" }, busy(75*time.Second))
	add(90, func(s *Scrape) { s.State = Down }, nil)
	add(105, func(s *Scrape) { s.State = Down }, nil)
	add(120, func(s *Scrape) { s.Restarted, s.Version = true, "2.0" }, busy(0))

	var got []string
	for _, event := range r.Target().Events {
		got = append(got, fmt.Sprint(event.At.Sub(start), " ", event.Kind, " ", event.Detail))
	}
	if want := []string{"0s state up", "1m30s state down", "2m0s restart ", "2m0s state up", "2m0s version 2.0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	var load string
	for _, m := range r.Target().Hour()[5:] {
		load += m.Measures[AllRunning].Count() + "/" + m.Measures[Generated].Count() + " "
	}
	if want := "3/1500 –/– –/– 3/– "; load != want {
		t.Errorf("running and generated are %s, want %s", load, want)
	}

	for i := range time.Duration(100) {
		add(200+i, func(s *Scrape) { s.Restarted = true }, busy(0))
	}
	if target := r.Target(); len(target.Events) != mostEvents || target.Restarts != 101 {
		t.Errorf("%d events, and %d restarts", len(target.Events), target.Restarts)
	}
	if !reflect.DeepEqual(earlier.Hour(), earlierHour) || len(earlier.Events) != 1 || earlier.Shards[0].Span() != 15*time.Second {
		t.Errorf("a history that had been handed out has changed: %+v", earlier)
	}
}
