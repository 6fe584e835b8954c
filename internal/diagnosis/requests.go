package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// These findings are about how requests fare. Each looks back until it has enough of them, so a quiet engine is judged over minutes.

// enough is how many requests or tokens it takes to tell a share or a mean.
const enough = 100

func hasEnoughOutcomes(p history.Period) bool {
	succeeded, failed := p.Outcomes()
	return succeeded.Value+failed.Value >= enough
}

// failing leaves out clients' 4xx.
func (c course) failing(shards []*history.Shard) []Finding {
	t, earlier := c.target, c.held.get(Failing)
	lately := t.LookBack(shards, hasEnoughOutcomes)
	succeeded, failed := lately.Outcomes()
	all, isHeld := succeeded.Value+failed.Value, earlier.Code != ""
	if failed.Value < fewestFailures && !isHeld || failed.Value <= eased(failureRatio, isHeld)*all {
		return nil
	}
	how := "ended in an error"
	if lately.Counters[history.ServerErrors].Value > lately.EngineFailures().Value {
		how = "got a 5xx reply"
	}
	if len(shards) < len(t.Shards) {
		how += " in " + cmp.Or(shards[0].ServedModel, shards[0].Model)
	}
	finding, count := Finding{Code: Failing, Severity: Warning, Advice: "Read the engine's log for the error."}, figure.Plural(failed.Value, "request")
	if succeeded.Known {
		count = fmt.Sprintf("%s of %s (%s)", failed.Count(), figure.Plural(all, "request"), failed.Over(all).Percent())
		if failed.Value > eased(severeFailureRatio, earlier.Severity == Critical)*all {
			finding.Severity = Critical
		}
	}
	finding.Evidence = fmt.Sprintf("%s %s in the last %s.", count, how, figure.Duration(t.At.Sub(lately.From)))
	return []Finding{finding}
}

// objectiveMissed takes the shards of one model. It counts only the latencies that certainly missed.
func (c course) objectiveMissed(shards []*history.Shard) (findings []Finding) {
	t, earlier := c.target, c.held.get(ObjectiveMissed)
	hasEnough := func(p history.Period) bool { return max(p.FirstToken.Count, p.Completions().Value) >= enough }
	lately := t.LookBack(shards, hasEnough)
	var firstToken, interToken figure.Figure
	for _, s := range shards {
		firstToken, interToken = firstToken.Greater(s.Gauges[history.FirstTokenObjective]), interToken.Greater(s.Gauges[history.InterTokenObjective])
	}
	judge := func(late float64, all history.Histogram, what, objective, advice string) {
		isHeld := earlier.Code != ""
		if late < fewestFailures && !isHeld || late <= eased(missRatio, isHeld)*all.Count {
			return
		}
		share := "All"
		if late < all.Count {
			share = "At least " + figure.Of(late/all.Count).Percent() + " of"
		}
		finding := Finding{Code: ObjectiveMissed, Severity: Warning, Advice: advice, Evidence: fmt.Sprintf(
			"%s %s %s in the last %s took longer than %s. The mean was %s.", share, figure.Of(all.Count).Count(),
			what, figure.Duration(t.At.Sub(lately.From)), objective, figure.Of(all.Sum/all.Count).Seconds())}
		// As in the alerts, a few slow requests are not critical.
		if wasCritical := earlier.Severity == Critical; late > eased(severeMissRatio, wasCritical)*all.Count && (wasCritical || hasEnough(lately)) {
			finding.Severity = Critical
		}
		findings = append(findings, finding)
	}
	objective, advice := "the objective of "+firstToken.Seconds(), "If requests are queueing, add a replica. If they are not, look for long prompts."
	if !firstToken.Known {
		objective = figure.Duration(history.DefaultFirstTokenObjective) + ", the default objective"
		advice += " If this wait is acceptable, give the model its own objective in the config file."
	}
	judge(lately.LateFirstTokens, lately.FirstToken, "first tokens", objective, advice)
	judge(lately.LateTokens, lately.InterToken, "gaps between tokens", "the objective of "+interToken.Seconds(),
		"Add a replica, so that fewer requests share each step.")
	return findings
}

func (c course) slowDecoding(s *history.Shard) []Finding {
	const fewestTokens = 3
	if s.Role == naming.PrefillRole {
		return nil // It writes one token for each request.
	}
	lately := c.target.LookBack([]*history.Shard{s}, func(p history.Period) bool {
		_, count := p.TimePerToken()
		return count >= enough
	})
	seconds, count := lately.TimePerToken()
	if count < fewestTokens || seconds.Value <= eased(history.SlowestStep.Seconds(), c.held.has(SlowDecoding)) {
		return nil
	}
	return []Finding{{
		Code: SlowDecoding, Severity: Warning,
		Evidence: fmt.Sprintf("A token took %s on average in the last %s.", seconds.Seconds(), figure.Duration(c.target.At.Sub(lately.From))),
		Advice:   "Look for a throttled GPU, a model that is partly in host memory, or long prompts that hold up the other requests.",
	}}
}

// worstOf returns at most one finding, the most severe that any of the groups has.
func worstOf(groups [][]*history.Shard, find func([]*history.Shard) []Finding) (findings []Finding) {
	for _, group := range groups {
		findings = append(findings, find(group)...)
	}
	slices.SortStableFunc(findings, worstFirst)
	return findings[:min(len(findings), 1)]
}
