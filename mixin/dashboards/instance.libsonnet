function(g, q, view)
  local panels = (import 'panels.libsonnet')(g);
  local selected = ['model_instance_name="$target"', 'job="$job"', 'instance="$instance"'];
  local target = view(selected);
  local models = view(selected, per=['model_name']);
  local shards = view(selected, per=['model_name', 'engine']);
  local choose(name, title, label, chosen) = g.variable(name, title, view(selected[:chosen]).own('target_up'), label);

  g.dashboard('Instance', 'One engine, shard by shard.', g.scopeVariables + [
    choose('target', 'Target', 'model_instance_name', 0),
    choose('job', 'Job', 'job', 1),
    choose('instance', 'Exporter', 'instance', 2),
  ], [
    g.stat('State', "The result of the last scrape. The exporter's status page has the error.", 'short', target.state()) + g.defaults(g.states),
    g.stat('Runtime', 'As detected or configured.', 'short', view(selected, per=['runtime', 'runtime_version']).plain(target.own('target_info')), width=8) + g.showName,
    g.stat('Families', 'Unified families that the engine fills.', 'short', target.plain(target.own('target_mapped_families'))),
    g.stat('KV cache capacity', 'In tokens.', 'short', target.sum('kv_cache_capacity_tokens')),
    g.stat(
      'Restarts',
      'Times that the count of prompt tokens started again in the time range shown.',
      'short',
      target.total('resets(%s[$__range])' % q.unified('prompt_tokens_total', target.matchers), ['prompt_tokens'], operator='max'),
    ) + g.zeroIsGood,

    g.row('Load by shard'),
    g.graph('Requests running', 'Requests being worked on. Lines far apart mean unbalanced shards.', 'short', [shards.sum('num_requests_running')]),
    panels.waiting(shards),
    g.graph('Progress', 'Work done per second, in a unit of the runtime. Zero while requests are held is a stall. SGLang has it from 0.5.7.', 'short', [shards.rate('progress')]),

    g.row('Caches'),
    panels.kvCache(shards),
    g.graph('Preemptions', 'Running requests evicted for lack of KV cache, to be computed again.', 'ops', [shards.rate('request_preemptions')]),
    panels.prefixCache(shards),

    g.row('Speed'),
    panels.timeToFirstToken(models),
    panels.interTokenLatency(models),
    panels.tokens(models),
    g.graph('Speculative tokens accepted', 'The share of draft tokens that were kept. Empty unless speculative decoding is on.', 'percentunit', [
      shards.ratio('spec_decode_accepted_tokens', 'spec_decode_draft_tokens'),
    ], width=12) + g.upToOne,
    g.graph('Scrape duration', 'How long the engine takes to serve its metrics. Some answer from their inference loop, and slow down with it.', 's', [
      target.plain(target.own('target_scrape_duration_seconds'), 'duration'),
    ], width=12),
  ])
