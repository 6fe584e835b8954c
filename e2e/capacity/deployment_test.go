//go:build e2e

package capacity

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
)

const (
	// tick is the seconds between two scrapes, and between two decisions of the autoscaler.
	tick = 15
	// daySeconds stands for 24 hours.
	daySeconds   = 6 * 3600
	startSeconds = 60
	mostReplicas = 16
	perTokenSLO  = 0.06
)

// service is a workload whose users want their first token within a time.
type service struct {
	name          string
	server        enginesim.Server
	mix           enginesim.Mix
	firstTokenSLO float64
}

// score counts the requests that ended, and those that missed an objective.
type score struct{ ended, missed float64 }

func (s *score) onEnd(of service) func(enginesim.Outcome) {
	return func(o enginesim.Outcome) {
		if s.ended++; o.FirstToken > of.firstTokenSLO || o.PerToken > perTokenSLO {
			s.missed++
		}
	}
}

// withinObjectives is the most requests a second of which one replica serves 95% well.
func (s service) withinObjectives() float64 {
	const requests = 4000
	high := newWorkload(s.server, s.mix).mostRequests
	low := high / 5
	for range 6 {
		var c clock
		var result score
		rate, engine := math.Sqrt(low*high), oneVLLM().Drive(s.server, c.now, result.onEnd(s))
		for _, r := range arrivals(rand.New(rand.NewPCG(1, 1)), s.mix, rate, 0, requests/rate) {
			engine.Send(r)
		}
		c.set(requests / rate)
		if engine.Load(); result.missed < 0.05*result.ended {
			low = rate
		} else {
			high = rate
		}
	}
	return math.Sqrt(low * high)
}

// shareOfPeak has a quiet night, and one sudden surge of a half.
func shareOfPeak(second float64) float64 {
	phase := second / daySeconds
	share := 0.6 - 0.4*math.Cos(2*math.Pi*phase)
	if phase > 0.75 && phase < 0.8 {
		return 1.5 * share
	}
	return share
}

type replica struct {
	name    string
	started float64
	*enginesim.Engine
}

// deployment is a service's replicas behind a random load balancer, with Kubernetes's horizontal autoscaler.
type deployment struct {
	service
	score
	clock *clock
	peak  float64
	// onReady and onStop tell discovery.
	onReady, onStop func(replica)
	// traffic is apart from routing, so that every policy gets the same requests.
	traffic, routing *rand.Rand

	ready, draining []replica
	// starting has the second at which each will be ready.
	starting []float64
	// wishes are the latest counts that the autoscaler wanted.
	wishes       []int
	launched     int
	replicaHours float64
}

func newDeployment(s service, peak float64, c *clock) *deployment {
	return &deployment{
		service: s, peak: peak, clock: c, onReady: func(replica) {}, onStop: func(replica) {}, starting: []float64{0, 0},
		traffic: rand.New(rand.NewPCG(1, 1)), routing: rand.New(rand.NewPCG(2, 2)),
	}
}

func (d *deployment) replicas() int { return len(d.ready) + len(d.starting) }

// send gives out the requests of the tick that begins now.
func (d *deployment) send(second float64) {
	for ; len(d.starting) > 0 && d.starting[0] <= second; d.starting = d.starting[1:] {
		d.launched++
		r := replica{fmt.Sprint(d.name, "-", d.launched), second, enginesim.BriefVLLM("qwen3", 1).Drive(d.server, d.clock.now, d.onEnd(d.service))}
		d.ready = append(d.ready, r)
		d.onReady(r)
	}
	for _, request := range arrivals(d.traffic, d.mix, d.peak*shareOfPeak(second), second, second+tick) {
		r := d.ready[d.routing.IntN(len(d.ready))]
		request.Arrives -= r.started
		r.Send(request)
	}
	d.draining = slices.DeleteFunc(d.draining, func(r replica) bool { return r.inFlight() == 0 })
	d.replicaHours += float64(d.replicas()+len(d.draining)) * 24 * tick / daySeconds
}

func (r replica) inFlight() float64 {
	running, waiting := r.Load()
	return running + waiting
}

// scale takes each trigger's value over its threshold. While one has failed, the others can only add replicas.
func (d *deployment) scale(second float64, asked []float64, anyFailed bool, stabilizationSeconds int) {
	const tolerance = 0.1
	have, wish := d.replicas(), 1
	for _, replicas := range asked {
		if math.Abs(replicas/float64(have)-1) <= tolerance {
			replicas = float64(have)
		}
		wish = max(wish, min(int(math.Ceil(replicas)), mostReplicas))
	}
	if anyFailed {
		wish = max(wish, have)
	}
	d.wishes = append(d.wishes[max(len(d.wishes)+1-stabilizationSeconds/tick, 0):], wish)
	for range min(wish, max(2*have, have+4)) - have {
		d.starting = append(d.starting, second+startSeconds)
	}
	for range have - slices.Max(d.wishes) {
		if last := len(d.starting) - 1; last >= 0 {
			d.starting = d.starting[:last]
			continue
		}
		newest := d.ready[len(d.ready)-1]
		d.ready, d.draining = d.ready[:len(d.ready)-1], append(d.draining, newest)
		d.onStop(newest)
	}
}
