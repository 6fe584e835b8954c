local subject = import 'subjects.libsonnet';

function(config, q)
  local rate(name, window='5m') = 'rate(%s[%s])' % [q.unified(name), window];
  local recent(name) = rate(name, config.inferenceFlatWindow);
  local waiting = q.unified('num_requests_waiting');
  [
    {
      name: 'InferenceEngineStalled',
      // Waiting counts as work, because a dead engine core runs nothing.
      // Generated tokens are no sign of life: some runtimes add them only when a request ends.
      expr: |||
        %s > 0
        and
        %s == 0
      ||| % [q.inFlight(), recent('progress_total')],
      pending: config.inferenceStalledFor,
      severity: 'critical',
      summary: 'An engine has work and makes no progress.',
      description: subject.shard + ' holds {{ $value }} requests and has done no work for %s.' % self.pending,
    },
    {
      name: 'InferenceQueueNotMoving',
      // The best sign of admission that has the queue's labels. SGLang counts first tokens
      // per server but queue times per shard, and llama.cpp has only its prompt tokens.
      expr: |||
        %s > 0
        and
        (
          %s
          or
          %s
          or
          %s
        ) == 0
      ||| % [waiting, recent('time_to_first_token_seconds_count'), recent('request_queue_time_seconds_count'), recent('prompt_tokens_total')],
      pending: config.inferenceQueueNotMovingFor,
      severity: 'warning',
      summary: 'Requests wait and none is admitted.',
      description: subject.shard + ' has {{ $value }} requests waiting and has started none for %s.' % self.pending,
    },
    {
      name: 'InferenceQueueSlow',
      expr: |||
        %s
        /
        %s
        > %g
      ||| % [rate('request_queue_time_seconds_sum'), rate('request_queue_time_seconds_count'), config.inferenceQueueWaitSeconds],
      pending: '15m',
      severity: 'warning',
      summary: 'Requests wait long before they start.',
      description: subject.shard + ' keeps requests waiting for {{ $value | humanizeDuration }} on average.',
    },
    {
      name: 'InferenceKVCacheSaturated',
      expr: |||
        %s > %g
        and
        (%s > 0 or %s > 0)
      ||| % [q.unified('kv_cache_usage_ratio'), config.inferenceKVCacheSaturatedRatio, waiting, rate('request_preemptions_total')],
      pending: '10m',
      severity: 'warning',
      summary: 'A full KV cache is holding requests back.',
      description: subject.shard + ' uses {{ $value | humanizePercentage }} of its KV cache, and requests wait or are preempted.',
    },
    {
      name: 'InferencePreemptionsHigh',
      // Per server, because SGLang does not count completions per shard.
      expr: |||
        sum without (engine) (%s)
        /
        sum without (engine, finished_reason) (%s)
        > %g
      ||| % [rate('request_preemptions_total'), rate('request_success_total'), config.inferencePreemptionRatio],
      pending: '10m',
      severity: 'warning',
      summary: 'An engine keeps evicting running requests.',
      description: subject.target + ' has {{ $value | printf "%.2f" }} preemptions per completed request.',
    },
    {
      name: 'InferenceKVCacheHeld',
      expr: |||
        %s > %g
        and
        %s == 0
      ||| % [q.unified('kv_cache_usage_ratio', [config.inferenceKVCacheHeldSelector]), config.inferenceKVCacheHeldRatio, q.inFlight()],
      pending: '15m',
      severity: 'warning',
      summary: 'An idle engine does not release its KV cache.',
      description: subject.shard + ' holds {{ $value | humanizePercentage }} of its KV cache with no request running or waiting.',
    },
    {
      name: 'InferenceTargetDown',
      expr: '%s == 0\n' % q.own('target_up'),
      pending: config.inferenceTargetDownFor,
      severity: 'warning',
      summary: 'The exporter cannot read an engine.',
      description: subject.target + ' has failed every scrape for %s.' % self.pending,
    },
    {
      name: 'InferenceModelDown',
      expr: 'max by (%s) (%s) == 0\n' % [q.list(q.modelLabels), q.own('target_up', ['model_name!=""'])],
      pending: config.inferenceTargetDownFor,
      severity: 'critical',
      summary: 'No replica of a model answers.',
      description: 'Every replica of %s has failed every scrape for %s.' % [subject.model, self.pending],
    },
    {
      name: 'InferenceNothingMapped',
      expr: |||
        %s == 0
        unless on (%s)
        %s
      ||| % [q.own('target_mapped_families'), q.list(q.targetLabels), q.own('target_info', ['runtime=~"%s"' % config.inferenceSilentWhenIdleRuntimes])],
      pending: '15m',
      severity: 'warning',
      summary: 'An engine answers, but none of its metrics is recognised.',
      description: subject.target + ' fills no unified family, so no other alert watches it.',
    },
  ]
