// How full a model is, its queues, and the KV cache.
local subjects = import 'subjects.libsonnet';

function(config, q)
  local recent(name, matchers=[]) = q.rate(name, config.inferenceFlatWindow, matchers);
  local waiting = q.latest(q.unified('num_requests_waiting'));
  // The best sign of admission that has the queue's labels. SGLang counts first tokens per server and of streams only,
  // but queue times per shard; a prefill server has no first tokens, and llama.cpp has only prompt tokens.
  local notMoving = |||
    %(waiting)s > 0
    and
    (
      %(firstTokens)s > 0
      or
      %(queueTimes)s
      or
      %(decoded)s > 0
      or
      %(firstTokens)s
      or
      %(promptTokens)s
      or
      sum without (finished_reason, outcome) (%(successes)s or %(forwarded)s)
    ) == 0
    or
    %(waiting)s > 0 and ignoring (engine) %(decoded)s == 0 unless ignoring (engine) %(firstTokens)s > 0
  ||| % {
    waiting: q.queue(q.latest, config.inferenceFlatWindow),
    firstTokens: recent('time_to_first_token_seconds_count'),
    queueTimes: recent('request_queue_time_seconds_count'),
    promptTokens: '(%s or %s or sum without (kind) (%s))' % [
      recent('prompt_tokens_total'),
      recent('prompt_tokens_computed_total', ['runtime="llama.cpp"']),
      recent('forwarded_tokens_total', ['kind="prompt"']),
    ],
    // A decode server of SGLang has no queue times either, so there a request that ends is a sign too.
    decoded: recent('requests_finished_total', ['runtime="SGLang"', 'engine_role="decode"']),
    forwarded: recent('forwarded_requests_total', ['outcome="success"']),
    successes: recent('request_success_total'),
  };
  [
    {
      name: 'InferenceModelNearlyFull',
      // An idle replica has no estimate, and counts as empty unless it is asleep. Engines that name no model may serve different ones.
      expr: |||
        avg by (%(deployment)s) (
          %(usage)s
          or on (%(target)s)
          (replica:inference_busy:bool == 0 unless on (%(target)s) %(sleeping)s == 1)
        ) > %(limit)s
      ||| % {
        deployment: q.list(q.deploymentLabels),
        target: q.list(q.targetLabels),
        usage: q.latest(q.unified('capacity_usage_ratio', ['model_name!=""'])),
        sleeping: q.unified('engine_sleeping'),
        limit: config.inferenceNearlyFullRatio,
      },
      pending: config.inferenceNearlyFullFor,
      severity: 'warning',
      subject: subjects.model,
      summary: 'A model has almost no room for more load.',
      description: 'The replicas of %s are about {{ $value | humanizePercentage }} full, and have been nearly full for %s.' % [self.subject.text, self.pending],
    },
    {
      name: 'InferenceQueueNotMoving',
      expr: q.awake(q.notInPrefill('(%s)' % notMoving)),
      pending: config.inferenceQueueNotMovingFor,
      severity: 'warning',
      subject: subjects.shard,
      summary: 'Requests wait and none is admitted.',
      description: self.subject.text + ' has {{ $value }} requests waiting and has started none for %s.' % self.pending,
    },
    {
      name: 'InferenceQueueNeverEmpty',
      // Under overload, clients leave before a wait gets long, so the sign is a queue at every scrape. That is harmless if it drains fast:
      // by the engine's own measure, and by its length over the requests that end. A wait for a KV transfer is no queue.
      local queue(read, matchers=[]) = '(sum without (waiting_reason) (%s) or %s or %s)' % [
        '%s(%s[%s])' % [read, series, config.inferenceFlatWindow]
        for series in [
          q.unified('num_requests_waiting_by_reason', matchers + ['waiting_reason="capacity"']),
          q.unified('num_requests_waiting', matchers),
          q.unified('num_requests_pending', matchers),
        ]
      ],
      expr: q.awake(|||
        (
          %(shortest)s > 0 and %(waited)s / %(admitted)s > %(limit)s
          or
          %(shortest)s > 0 unless ignoring (engine) (sum without (engine) (%(mean)s) <= %(limit)s * %(ended)s or %(admittedByTEI)s)
        )
        unless
        (%(notMoving)s or sum without (engine) (%(progress)s) == 0)
      ||| % {
        shortest: queue('min_over_time'),
        mean: queue('avg_over_time'),
        waited: recent('request_queue_time_seconds_sum'),
        admitted: recent('request_queue_time_seconds_count'),
        // Its queue holds inputs, not requests, so only its own measure counts.
        admittedByTEI: recent('request_queue_time_seconds_count', ['runtime="TEI"']),
        ended: q.atAnyAge.completions(config.inferenceFlatWindow),
        notMoving: notMoving,
        progress: recent('progress_total'),
        limit: config.inferenceStandingQueueWaitSeconds,
      }),
      pending: '5m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'An engine gets more requests than it can finish.',
      description: self.subject.text + ' has had at least {{ $value }} requests waiting at every recent scrape. Requests whose clients give up are not counted as errors.',
    },
    {
      name: 'InferenceQueueSlow',
      // The engine's own measure, or else the queue's length over the rate at which it drains. Some runtimes
      // measure no wait while there is a queue. TEI's queue holds inputs, not requests.
      expr: |||
        %(waited)s / %(admitted)s > %(limit)s
        or ignoring (engine)
        sum without (engine) (%(waiting)s) / (sum without (outcome) (replica:inference_requests:rate5m) > 0) > %(limit)s
      ||| % {
        waited: q.rate('request_queue_time_seconds_sum'),
        admitted: q.rate('request_queue_time_seconds_count'),
        waiting: q.queue(function(gauge) 'avg_over_time(%s[5m])' % gauge, '5m', ['runtime!="TEI"']),
        limit: config.inferenceQueueWaitSeconds,
      },
      pending: '15m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'Requests wait long before they start.',
      description: self.subject.text + ' keeps requests waiting for {{ $value | humanizeDuration }} on average.',
    },
    {
      name: 'InferenceQueueDeep',
      // For runtimes that count no requests, such as llama.cpp, so that no wait can be worked out.
      expr: q.awake(|||
        %s > %s * (%s > 0)
        unless on (%s)
        %s
      ||| % [
        waiting,
        config.inferenceQueueDepthRatio,
        q.latest(q.unified('num_requests_running')),
        q.list(q.targetLabels),
        '(%s)' % std.join(' or ', [q.latest(q.unified(name + '_total')) for name in ['request_success', 'requests_finished', 'forwarded_requests']]),
      ]),
      pending: '15m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'Far more requests wait than run.',
      description: self.subject.text + ' has {{ $value }} requests waiting, and has had a deep queue for %s.' % self.pending,
    },
    {
      name: 'InferenceKVCacheSaturated',
      expr: q.awake(|||
        %s > %s
        and
        (%s > 0 or %s > 0)
      ||| % [
        q.latest(q.unified('kv_cache_usage_ratio')),
        config.inferenceKVCacheSaturatedRatio,
        waiting,
        q.rate('request_preemptions_total'),
      ]),
      pending: '10m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'A full KV cache is holding requests back.',
      description: self.subject.text + ' uses {{ $value | humanizePercentage }} of its KV cache, and requests wait or are preempted.',
    },
    {
      name: 'InferencePreemptionsHigh',
      expr: |||
        %s
        /
        %s
        > %s
      ||| % [q.serverRate('request_preemptions_total'), q.completions(), config.inferencePreemptionRatio],
      pending: '10m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine keeps evicting running requests.',
      description: self.subject.text + ' has {{ $value | printf "%.2f" }} preemptions per completed request.',
    },
    {
      name: 'InferenceKVCacheHeld',
      // The gauges alone do not prove it idle: they leave out requests in prefill or in a KV transfer.
      // The last line is for runtimes that count prompt tokens per server and have no progress counter.
      expr: q.awake(|||
        %s > %s
        and
        %s == 0
        unless
        %s > 0
        unless ignoring (engine, kind)
        (%s > 0 or %s > 0)
      ||| % [
        q.unified('kv_cache_usage_ratio', [config.inferenceKVCacheHeldSelector]),
        config.inferenceKVCacheHeldRatio,
        q.inFlight(),
        recent('progress_total'),
        recent('prompt_tokens_total', ['engine=""']),
        recent('forwarded_tokens_total'),
      ]),
      pending: '15m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'An idle engine does not release its KV cache.',
      description: self.subject.text + ' holds {{ $value | humanizePercentage }} of its KV cache with no request running or waiting.',
    },
  ]
