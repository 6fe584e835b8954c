// Engines that answer scrapes while their requests hang, fail or crawl.
local subjects = import 'subjects.libsonnet';

function(config, q)
  local requests(matchers='') = 'replica:inference_requests:rate5m' + matchers;
  local failureShare(sum, outcomes, limit) = |||
    %(failed)s
    /
    %(all)s
    > %(limit)s
    and
    %(failed)s * 300 >= %(floor)s
  ||| % {
    failed: '%s (%s)' % [sum, requests('{outcome=~"%s"}' % outcomes)],
    all: '%s (%s)' % [sum, requests()],
    limit: limit,
    floor: config.inferenceMinFailures,
  };
  // A rate, unless it is small beside the server's requests.
  local notRare(events, share) = |||
    %(events)s > 0
    unless
    %(events)s < %(share)s * sum without (outcome) (%(requests)s)
  ||| % { events: events, share: share, requests: requests() };
  [
    {
      name: 'InferenceEngineStalled',
      expr: q.unlessPeerIsDown(q.stalled()),
      pending: config.inferenceStalledFor,
      severity: 'critical',
      subject: subjects.shard,
      summary: 'An engine has work and makes no progress.',
      description: self.subject.text + ' holds {{ $value }} requests and has done no work for %s.' % self.pending,
    },
    {
      name: 'InferenceModelFailing',
      // served_model_name keeps the steps of a Triton ensemble apart.
      local byDeployment = 'sum by (%s)' % q.list(q.deploymentLabels + ['served_model_name']),
      expr: q.unlessPeerIsDown(failureShare(byDeployment, 'failed', config.inferenceModelFailureRatio)),
      pending: '5m',
      severity: 'critical',
      subject: subjects.model,
      summary: "Many of a model's requests fail.",
      description: '{{ $value | humanizePercentage }} of requests to %s end in a server error.' % self.subject.text,
    },
    {
      name: 'InferenceEngineFailing',
      expr: failureShare('sum without (outcome)', 'failed|failed_or_invalid', config.inferenceEngineFailureRatio),
      pending: '10m',
      severity: 'warning',
      subject: subjects.target,
      summary: "Some of an engine's requests fail.",
      description: self.subject.text + ' fails {{ $value | humanizePercentage }} of its requests.',
    },
    {
      name: 'InferenceRequestsRejected',
      expr: notRare(
        '(%s or %s)' % [q.atAnyAge.passedRate('requests_rejected_total'), q.atAnyAge.serverRate('http_unavailable_responses_total')],
        config.inferenceRejectionRatio
      ),
      pending: '10m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'An engine refuses requests because it is overloaded.',
      description: self.subject.text + ' refuses {{ $value | humanize }} requests a second.',
    },
    {
      name: 'InferenceKVTransfersFailing',
      expr: notRare(q.atAnyAge.serverRate('kv_transfer_failures_total'), config.inferenceKVTransferFailureRatio),
      pending: '10m',
      severity: 'warning',
      subject: subjects.target,
      summary: 'KV transfers between prefill and decode servers fail.',
      description: self.subject.text + ' loses {{ $value | humanize }} KV transfers a second.',
    },
    {
      name: 'InferenceDecodeSlow',
      // The best measure that the runtime has; TGI's includes prefill. A prefill server writes one token for each request.
      local mean(seconds, tokens, more=[]) = '%s / (%s > 0)' % [q.rate(name, '5m', ['engine_role!="prefill"'] + more) for name in [seconds, tokens]],
      expr: '(\n  %s\n) > %s\n' % [
        std.join('\n  or\n  ', [
          mean('inter_token_latency_seconds_sum', 'inter_token_latency_seconds_count'),
          mean('time_per_output_token_seconds_sum', 'time_per_output_token_seconds_count'),
          mean('decode_time_seconds_total', 'generation_tokens_total'),
          mean('request_inference_time_seconds_sum', 'generation_tokens_total', ['runtime="TGI"']),
        ]),
        config.inferenceSlowDecodeSeconds,
      ],
      pending: '10m',
      severity: 'warning',
      subject: subjects.shard,
      summary: 'An engine writes its answers very slowly.',
      description: self.subject.text + ' takes {{ $value | humanizeDuration }} for each token.',
    },
  ]
