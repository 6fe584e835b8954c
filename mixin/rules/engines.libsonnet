function(config, q)
  // Only while the target answers or is slow to: the errors of a dying engine must not stay in the window while it restarts.
  local requests(outcome, expr) = {
    record: 'replica:inference_requests:rate5m',
    labels: { outcome: outcome },
    expr: |||
      %(expr)s
      and on (%(target)s)
      (%(up)s == 1 or %(up)s unless on (%(target)s) %(broken)s)
    ||| % { expr: expr, target: q.list(q.targetLabels), up: q.own('target_up'), broken: q.broken },
  };
  [
    requests('succeeded', q.atAnyAge.succeeded('5m')),
    requests('failed', q.atAnyAge.failed('5m')),
    requests('failed_or_invalid', q.atAnyAge.failedOrInvalid('5m')),
    {
      // Present for a shard in a long prefill: its KV cache only grows, and no token comes out.
      // vLLM counts no progress until a prompt is done. A cache that also falls is churning, not filling.
      record: 'shard:inference_prefilling:bool',
      expr: |||
        (delta(%(kv)s[%(window)s]) > bool 0) == 1
        and
        resets(%(kv)s[%(patience)s]) == 0
        and
        (%(progress)s == 0 or %(onPrefillServer)s)
      ||| % {
        window: config.inferenceFlatWindow,
        patience: config.inferenceStalledFor,
        kv: q.unified('kv_cache_usage_ratio'),
        progress: q.rate('progress_total', self.window),
        onPrefillServer: q.unified('kv_cache_usage_ratio', ['engine_role="prefill"']),
      },
    },
  ]
