package mapping

import (
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// A runtime's core families are those that every release has once it has had work. If their sources are not on its page,
// a release has probably renamed them, and all that is built on them is blind.

func (s *Set) checkCore(at yamlfile.Node) error {
	return at.Each(func(entry yamlfile.Node) error {
		for key := range strings.SplitSeq(entry.Text(), "|") {
			if s.family(key) == nil {
				return entry.Errorf("%q is not a declared family", key)
			}
		}
		return nil
	})
}

// lackingCore takes an entry such as a|b for met by either. A family that a rule withholds, or that has no rule, does not lack.
func (p *planner) lackingCore(s *Set) (lacking []*family) {
	if p.attempts == nil || p.isFollower() {
		return nil
	}
	isOnPage := func(key string) bool {
		attempts := p.attempts[s.family(key)]
		return attempts == nil || slices.ContainsFunc(attempts, func(a *attempt) bool { return a.absent != NotOnPage && a.absent != WrongType })
	}
	for _, entry := range p.Runtime.Core {
		if keys := strings.Split(entry, "|"); !slices.ContainsFunc(keys, isOnPage) {
			lacking = append(lacking, s.family(keys[0]))
		}
	}
	return lacking
}

// MissingCore names the core families that a GPU source lacks, or an engine that has had work.
func (m *Mapped) MissingCore() (names []string) {
	if m == nil {
		return nil
	}
	for _, f := range m.plan.lackingCore {
		var isDue bool
		switch {
		case m.plan.gpus != nil:
			isDue = len(m.plan.gpus.Inventory.GPUs) > 0
		case f.key == generationTokens && slices.ContainsFunc(m.Samples, showsEmptyAnswers):
			// Some engines leave out a counter until it first grows, which this one never does for an embedding model.
		case f.kind == page.Counter && m.Runtime.Live.TokensAtEnd:
			isDue = slices.ContainsFunc(m.Samples, showsAnEndedRequest)
		default:
			isDue = slices.ContainsFunc(m.Samples, showsWork)
		}
		if isDue {
			names = append(names, f.served.Name)
		}
	}
	return names
}

func showsEmptyAnswers(s sample.Sample) bool {
	return s.Series.Family.Key == "request_generation_tokens" && s.Count > 0 && s.Value == 0
}

func showsLoad(s sample.Sample) bool { return isLoad(s.Series.Family.Key) && s.Value > 0 }

func showsWork(s sample.Sample) bool {
	return showsLoad(s) || showsAnEndedRequest(s) || s.Count > 0 || s.Series.Family.Key == Progress && s.Value > 0
}

func showsAnEndedRequest(s sample.Sample) bool {
	switch labels := s.Series.Labels; s.Series.Family.Key {
	case requestSuccess, requestsFinished, generationTokens, "e2e_request_latency_seconds":
		return s.Value > 0
	case ForwardedRequests:
		return s.Value > 0 && slices.Contains([]string{"success", "finished"}, labels.Get(OutcomeLabel))
	default:
		return false
	}
}
