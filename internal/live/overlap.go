package live

// A Triton ensemble and its steps count the same request. So where a runtime's models overlap, a target has the requests of
// its busiest model and the latency of its slowest, as in the dashboards. Tokens still add up: only one step generates them.

// summable splits shards, which are in order, into the groups within which requests may be added up.
func (t *target) summable(shards []*shard) (groups [][]*shard) {
	if !t.runtime.ModelsOverlap {
		return [][]*shard{shards}
	}
	for i, s := range shards {
		if i == 0 || s.id.model != shards[i-1].id.model || s.id.servedModel != shards[i-1].id.servedModel {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
	}
	return groups
}

// withOverlapping joins the figures of two groups that may count the same requests.
func (f Figures) withOverlapping(other Figures) Figures {
	if other.Running.exceeds(f.Running) {
		f.Running, f.MaxRunning, f.FreeSlots = other.Running, other.MaxRunning, other.FreeSlots
	}
	if other.Errors.exceeds(f.Errors) {
		f.Errors, f.ErrorRatio = other.Errors, other.ErrorRatio
	}
	if other.FirstToken.Mean.exceeds(f.FirstToken.Mean) {
		f.FirstToken = other.FirstToken
	}
	if other.InterToken.Mean.exceeds(f.InterToken.Mean) {
		f.InterToken = other.InterToken
	}
	f.Waiting, f.KVUsage = f.Waiting.greater(other.Waiting), f.KVUsage.greater(other.KVUsage)
	f.TokenRate, f.PromptTokenRate = f.TokenRate.plus(other.TokenRate), f.PromptTokenRate.plus(other.PromptTokenRate)
	f.FreeKVTokens, f.Preemptions = f.FreeKVTokens.plus(other.FreeKVTokens), f.Preemptions.plus(other.Preemptions)
	return f
}
