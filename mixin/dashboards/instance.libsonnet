function(g, q, view)
  local panels = (import 'panels.libsonnet')(g);
  local selected = ['model_instance_name="$target"', 'job="$job"', 'instance="$instance"'];
  local per(labels) = view({ target: selected }, labels);
  local target = per([]);
  local models = per(['model_name', 'served_model_name']);
  local shards = per(['model_name', 'served_model_name', 'engine']);
  local choose(name, title, label, chosen) = g.variable(name, title, view({ target: selected[:chosen] }).own('target_up'), label);

  g.dashboard('Instance', 'One engine, shard by shard.', g.placeVariables + [
    choose('target', 'Target', 'model_instance_name', 0),
    choose('job', 'Job', 'job', 1),
    choose('instance', 'Exporter', 'instance', 2),
  ], [
    g.stat('State', "The result of the last scrape. The exporter's status page has the error.", 'short', target.state()) + g.defaults(g.states),
    g.stat('Runtime',
           'As detected or configured.',
           'short',
           per(['runtime', 'runtime_version']).plain(target.own('target_info')),
           width=8) + g.showName,
    g.stat('Families', 'Unified families that the engine fills.', 'short', target.plain(target.own('target_mapped_families'))),
    g.stat('KV cache capacity', 'In tokens.', 'short', target.sum('kv_cache_capacity_tokens')),
    g.stat('Restarts',
           'In the time range shown, as far as the exporter could tell from a start time or from counters that fell.',
           'short',
           target.restarts())
    + g.redFromOne,
    panels.findings(per(['code'])),

    g.row('Load by shard'),
    g.graph('Requests running',
            panels.runningDescription + ' Lines far apart mean unbalanced shards.',
            'short',
            [shards.running()]),
    panels.waiting(shards),
    g.graph('Progress',
            'Work done per second, in a unit of the runtime. Zero while requests are held is a stall. SGLang has it from 0.5.7.',
            'short',
            [shards.rate('progress')]),

    g.row('How full is it?'),
    panels.capacityUsage(models),
    panels.fullness(shards),
    panels.kvCache(shards),

    g.row('Why is it slow?'),
    panels.phases(models),
    panels.waitingByReason(per(['model_name', 'waiting_reason'])),
    panels.prefillShare(models),
    g.graph('Preemptions', 'Running requests evicted for lack of KV cache, to be computed again.', 'ops', [shards.rate('request_preemptions')]),
    panels.prefixCache(shards),
    g.graph('Speculative tokens accepted',
            'The share of draft tokens that were kept. Empty unless speculative decoding is on.',
            'percentunit',
            [
              shards.ratio('spec_decode_accepted_tokens', 'spec_decode_draft_tokens'),
            ]) + g.upToOne,

    g.row('Speed'),
    panels.timeToFirstToken(models),
    panels.interTokenLatency(models),
    panels.tokens(models),

    g.row('Errors'),
    panels.failures(models),
    g.graph('Rejections and failed KV transfers', 'Empty unless the engine limits its queue, or is a prefill or decode server.', 'ops', [
      models.rate('requests_rejected', 'rejected', otherwise=['http_unavailable_responses']),
      models.rate('kv_transfer_failures', 'failed transfers'),
    ]),
    g.graph('Scrape duration',
            'How long the engine takes to serve its metrics. Some answer from their inference loop, and slow down with it.',
            's',
            [
              target.plain(target.own('target_scrape_duration_seconds'), 'duration'),
            ]),
  ], panels.events(target))
