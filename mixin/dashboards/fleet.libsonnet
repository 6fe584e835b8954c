function(g, q, view)
  local panels = (import 'panels.libsonnet')(g);
  local fleet = view();
  local models = view(per=['model_name', 'runtime']);
  local targets = view(per=q.targetLabels + ['model_name']);
  local latency(family) = view(per=['model_name']).quantile(95, family, null);
  local wide = { 'custom.minWidth': 190 };
  local up = fleet.own('target_up');
  local flat = 'rate(%s[5m]) == bool 0' % q.unified('progress_total', fleet.matchers);
  local perTarget(name, more=[]) = fleet.plain('max by (%s) (%s)' % [q.list(q.targetLabels + more), fleet.own(name)]);

  g.dashboard('Fleet', 'Every engine and model at a glance.', g.scopeVariables, [
    g.stat('Targets up', 'Engines that answered their last scrape.', 'short', fleet.plain('sum(%s)' % up)),
    g.stat('Targets down', 'Engines that failed their last scrape.', 'short', fleet.plain('sum(1 - %s)' % up)) + g.zeroIsGood,
    g.stat(
      'Shards without progress',
      'Shards that hold requests and have done no work in 5 minutes.',
      'short',
      fleet.total('(%s > bool 0) * (%s)' % [q.inFlight(fleet.matchers), flat], ['progress']),
    ) + g.zeroIsGood,
    g.stat('Requests running', 'Requests being worked on.', 'short', fleet.sum('num_requests_running')),
    g.stat('Requests waiting', 'Requests in a queue.', 'short', fleet.sum('num_requests_waiting')),
    g.stat('Output tokens per second', 'Tokens generated.', 'short', fleet.rate('generation_tokens')),

    // The queries that have a model come first, so that a server with several gets a full row for each.
    g.table('Targets', 'One row per engine and model, those that are down first. Families is the number of unified families that the engine fills.', [
      { title: 'Target', label: 'model_instance_name', settings: g.link('instance', { target: 'model_instance_name', job: 'job', instance: 'instance' }) + wide },
      { title: 'Model', label: 'model_name', settings: g.link('model', { model: 'model_name' }) + wide },
      { title: 'Runtime', label: 'runtime' },
      { title: 'Version', label: 'runtime_version' },
      { title: 'Role', label: 'engine_role' },
      { title: 'Running', query: targets.sum('num_requests_running') },
      { title: 'Waiting', query: targets.sum('num_requests_waiting') },
      { title: 'KV cache', query: targets.max('kv_cache_usage_ratio'), settings: { unit: 'percentunit', decimals: 0 } },
      { title: 'TTFT p95', query: targets.quantile(95, 'time_to_first_token_seconds'), settings: { unit: 's' } },
      { title: 'State', query: fleet.state(), settings: g.states { 'custom.cellOptions': { type: 'color-text' } } },
      { title: 'Families', query: perTarget('target_mapped_families') },
      { title: 'Info', query: perTarget('target_info', ['runtime', 'runtime_version']), settings: g.hidden },
      { title: 'Exporter', label: 'instance', settings: wide },
      { title: 'Job', label: 'job', settings: g.hidden },
    ], sortBy='State', height=9),

    g.row('By model'),
    g.graph('Requests completed', 'Requests that ended well.', 'reqps', [models.rate('request_success')]),
    g.graph('Output tokens per second', 'Tokens generated.', 'short', [models.rate('generation_tokens')]),
    panels.waiting(models),
    g.graph('Time to first token, p95', 'Estimated from buckets.', 's', [latency('time_to_first_token_seconds')]),
    g.graph('Inter-token latency, p95', 'Estimated from buckets.', 's', [latency('inter_token_latency_seconds')]),
    panels.kvCache(models),
  ])
