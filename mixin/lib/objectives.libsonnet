// Latency objectives. The exporter counts misses for the models that have an objective in its config.
// For the first token of all other models, the same counts are made here from inferenceSLOSeconds.
function(config, q) {
  local o = self,

  seconds:: config.inferenceSLOSeconds,
  share:: config.inferenceSLOObjective,
  budget:: '(1 - %s)' % o.share,

  // Prometheus 3 stores the bound 10 as "10.0", and Prometheus 2 as "10". \Q and \E keep a dot from matching any character.
  local literally = @'\\Q%s\\E' % o.seconds,
  bucket(matchers=[]):: q.unified('time_to_first_token_seconds_bucket', matchers + [@'le=~"%s(\\.0)?"' % literally]),
  // The engines whose count at the bound is only an estimate, from aligned buckets.
  estimated(matchers=[]):: q.unified('first_token_bounds_info', matchers + ['bounds!~"(.*,)?%s(,.*)?"' % literally]),
  requests(matchers=[]):: q.unified('time_to_first_token_seconds_count', matchers),
  ownThreshold(matchers=[]):: q.unified('objective_threshold_seconds', matchers + ['objective="time_to_first_token"']),

  // An engine without the bound is in neither count. After an upgrade to Prometheus 3, a window has both spellings of it.
  local count(family, operator) = function(window, matchers=[]) |||
    increase(%(counted)s[%(window)s])
    or
    label_replace(
      increase(%(requests)s[%(window)s]) %(operator)s sum without (le) (increase(%(bucket)s[%(window)s]))
      unless ignoring (objective) last_over_time(%(threshold)s[%(window)s])
      unless ignoring (bounds) last_over_time(%(estimated)s[%(window)s]),
      "objective", "time_to_first_token", "", ""
    )
  ||| % {
    counted: q.unified(family, matchers),
    requests: o.requests(matchers),
    bucket: o.bucket(matchers),
    threshold: o.ownThreshold(matchers),
    estimated: o.estimated(matchers),
    operator: operator,
    window: window,
  },
  counted(name, window, matchers=[]):: 'increase(%s[%s])' % [q.unified('objective_%s_total' % name, matchers), window],
  // How many of the undecided must have missed for the latencies to add up as they do.
  proven(window, matchers=[]):: 'clamp_min((%s - %s) / (last_over_time(%s[%s]) - last_over_time(%s[%s])), 0)' % [
    o.counted('latency_seconds', window, matchers),
    o.counted('latency_ceiling_seconds', window, matchers),
    q.unified('objective_bound_seconds', matchers),
    window,
    q.unified('objective_threshold_seconds', matchers),
    window,
  ],
  local adjusted(count, operator) = function(window, matchers=[])
    '%s %s %s\nor\n' % [o.counted(count, window, matchers), operator, o.proven(window, matchers)],

  // The latencies that certainly missed, and those of which nothing tells. The rest of the observations certainly met the objective.
  misses(window, matchers=[]):: adjusted('misses', '+')(window, matchers) + count('objective_misses_total', '-')(window, matchers),
  undecided(window, matchers=[]):: 'clamp_min(%s%s, 0)\n' % [adjusted('undecided', '-')(window, matchers), o.counted('undecided', window, matchers)],
  observations:: count('objective_observations_total', 'and'),
}
