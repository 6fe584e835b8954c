package capacity

import (
	"fmt"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

const (
	stillLearning = "An estimate needs 3 minutes of scrapes, and at least 10 scrapes, under a load that varies."
	oneAtATime    = "It has only run one request at a time, so the cost of a second request is not known. An estimate needs requests that overlap."
	tooFewDigits  = "It rounds its counters to a few digits, and they are now too large to show this light load. More load or a restart fixes that."
)

func (e engine) usage(past past, floor floor) Estimate {
	slots, why := e.slots(past.mostRunning)
	now := together(past.stretches)
	switch objective := e.objective(); {
	case why != "":
		return Estimate{WhyNot: why}
	case !now.lasts(time.Minute) || len(past.stretches) < fewestLooks-1: // One failed scrape in five minutes must not cost the answer.
		return Estimate{WhyNot: stillLearning}
	case !e.canTime(&now):
		return e.untimed(now)
	case objective > 0 && floor.perOutput.Value >= objective:
		const format = "A request that runs alone takes %s per token, so no number of replicas can meet the objective of %s. " +
			"Raise the objective, or use a faster GPU."
		return Estimate{WhyNot: fmt.Sprintf(format, floor.perOutput.Seconds(), figure.Of(objective).Seconds())}
	case past.mostRunning <= 1 && slots > 1 && now.busy() > Least:
		return Estimate{WhyNot: oneAtATime}
	}

	minutes := e.minutes(past.stretches)
	latest := e.fullnessIn(&minutes[0], slots, floor)
	switch {
	case latest.held() >= Full && !floor.perOutput.Known:
		return Estimate{Usage: figure.Of(1), LastMinute: figure.Of(1), LimitedBy: e.limit(latest)}
	case latest.held() >= Full: // An engine that has just filled up must not seem to have room.
		return Estimate{Usage: figure.Of(latest.usage), LastMinute: figure.Of(latest.usage), LimitedBy: e.limit(latest)}
	case !floor.perOutput.Known:
		return Estimate{WhyNot: stillLearning}
	}
	var mean fullness
	for i := range minutes {
		mean.add(e.fullnessIn(&minutes[i], slots, floor), minutes[i].seconds/now.seconds)
	}
	return Estimate{Usage: figure.Of(mean.usage), LastMinute: figure.Of(latest.usage), LimitedBy: e.limit(mean)}
}

// untimed says why the present has too few tokens.
func (e engine) untimed(now window) Estimate {
	switch {
	case now.outputs >= fewestTokens:
		return Estimate{WhyNot: tooFewDigits}
	case now.running() >= 0.5 || now.prompted >= fewestTokens && now.outputs == 0:
		const format = "It has work, but has counted under %d generated tokens in 5 minutes. " +
			"The estimate works only for text generation, not for embeddings."
		return Estimate{WhyNot: fmt.Sprintf(format, fewestTokens)}
	default:
		return Estimate{Idle: true, WhyNot: fmt.Sprintf("It is idle. An estimate needs %d generated tokens in 5 minutes.", fewestTokens)}
	}
}
