// The pieces of PromQL that the GPU rules, alerts and dashboard share.
//
// Several exporters can see one GPU, as sidecars on a node do. So the rules give each physical GPU a gpu_id,
// take each reading once for that id, and only then add anything up.
function(config, q) {
  local gpus = self,

  // A GPU is in a cluster, but in no namespace.
  clusterLabels:: [label for label in q.placeLabels if label != 'namespace'],
  // What tells apart the GPUs on the pages of all exporters.
  sightingLabels:: ['job', 'instance', 'gpu', 'gpu_uuid'],
  // Unlike requests, the GPUs of a model's roles do add up.
  modelLabels:: config.inferenceScopeLabels + ['model_name'] + gpus.costLabels,
  // Who pays, such as a team.
  costLabels:: config.inferenceCostLabels,
  // One engine on one GPU, whichever exporters watch it.
  engineLabels:: q.placeLabels + ['pod', 'model_instance_name', 'model_name', 'engine_role', 'gpu_id', 'slice'],
  holderLabels:: gpus.engineLabels + gpus.costLabels,

  withID(expr, more=[])::
    '%s * on (%s) group_left (%s) gpu:inference_seen:bool' % [expr, q.list(gpus.sightingLabels), q.list(['gpu_id'] + more)],
  perGPU(expr, more=[]):: 'max by (%s) (%s)' % [q.list(['gpu_id'] + more), gpus.withID('(%s)' % expr)],

  // The given engines, if they count tokens and have served none in 5 minutes.
  // An engine that serves embeddings only reads tokens, and some engines count none until a request ends.
  idle(engines):: |||
    %(engines)s
    and on (%(target)s)
    (%(generated)s or %(read)s or %(forwarded)s)
    unless on (%(target)s)
    (%(generated)s > 0 or %(read)s > 0 or %(forwarded)s > 0 or %(progress)s > 0)
  ||| % {
    engines: engines,
    target: q.list(q.targetLabels),
    generated: q.rate('generation_tokens_total'),
    read: q.rate('prompt_tokens_total'),
    forwarded: q.rate('forwarded_tokens_total'),
    progress: q.rate('progress_total'),
  },

  // The totals of the holders that fit some matchers, by some of their labels.
  totals(labels, matchers):: {
    local shares = 'holder:inference_gpu_share:ratio{%s}' % q.list(matchers),
    local by = q.list(labels),
    // A total that lacks one of its GPUs would be too low, so it is absent.
    local weighted(perGPU) = |||
      sum by (%(by)s) (%(shares)s * on (gpu_id) group_left () %(perGPU)s)
      unless
      group by (%(by)s) (%(shares)s unless on (gpu_id) %(perGPU)s)
    ||| % { by: by, shares: shares, perGPU: perGPU },
    // While a host's source is down, its GPUs are in no total, but another host may report the tokens that they make.
    // The same goes for the ranks on a host where nothing knows of them, and for the tokens of an exporter's first scrape.
    local incomplete = std.join(' or ', ['holder:inference_hosts_missing:count', 'holder:inference_tokens_unrated:bool'] + (
      if std.member(labels, gpus.costLabels[0]) then ['holder:inference_paid_by_others:bool'] else []
    )),
    local ratio(dividend, divisor) = |||
      %s
      /
      ((%s) > 0)
      unless
      group by (%s) (holder:inference_gpu_unread:bool{%s})
      unless
      group by (%s) (%s and on (%s) (%s))
    ||| % [std.rstripChars(dividend, '\n'), std.rstripChars(divisor, '\n'), by, q.list(matchers), by, shares, q.list(q.placedModelLabels), incomplete],

    gpus: 'sum by (%s) (%s)\n' % [by, shares],
    watts: weighted('gpu:inference_watts:max'),
    pricePerHour: weighted('gpu:inference_price_per_hour:max'),
    tokens: 'sum by (%s) (holder:inference_generation_tokens:rate5m{%s})\n' % [by, q.list(matchers)],
    tokensPerJoule: ratio(self.tokens, self.watts),
    costPerMillionTokens: ratio('(%s) / 3600 * 1e6' % std.rstripChars(self.pricePerHour, '\n'), self.tokens),
  },
}
