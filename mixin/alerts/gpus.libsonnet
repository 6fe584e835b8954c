// Each names every holder of a GPU, however small its share.
local subjects = import 'subjects.libsonnet';

function(config, q)
  local gpus = (import '../lib/gpus.libsonnet')(config, q);
  local holder = {
    text: '{{ or $labels.model_name "an unnamed model" }} in ' + subjects.target.text,
    dashboard: 'gpus',
    variables: { model: 'model_name', host: 'host' },
  };
  local gpu = 'GPU {{ $labels.gpu }} of {{ $labels.host }}';
  local terms = { target: q.list(q.targetLabels), replica: q.list(q.targetLabels + ['model_name', 'engine_role'] + gpus.costLabels) };
  [
    {
      name: 'InferenceGPUFault',
      // The value is the Xid, if there is one. One alert stands for all the signs of a fault.
      // A GPU stays unhealthy for as long as Xid 79 is its last, so that one ends when the GPU works again.
      expr: |||
        holder:inference_gpu_held_lately:bool
        * on (gpu_id) group_left ()
        (
          max by (gpu_id) (max_over_time(gpu:inference_new_xid:code{xid=~"%(xids)s"}[%(window)s]))
          or
          0 * %(otherSigns)s
        )
      ||| % {
        xids: std.join('|', std.map(std.toString, config.inferenceGPUFaultXids)),
        window: config.inferenceGPUFaultWindow,
        otherSigns: gpus.perGPU('increase(%s[%s]) > 0 or %s == 0 unless (%s == 79 and on (%s) max_over_time(%s[%s]) > 0)' % [
          q.unified('gpu_ecc_uncorrected_errors_total'),
          self.window,
          q.unified('gpu_healthy'),
          q.unified('gpu_last_xid'),
          q.list(gpus.sightingLabels),
          q.unified('gpu_utilization_ratio'),
          self.window,
        ]),
      },
      pending: '1m',
      severity: 'critical',
      subject: holder,
      summary: 'A GPU that a model holds has a hardware fault.',
      description: gpu + ' {{ if $value }}reported Xid {{ $value }}{{ else }}is unhealthy or has uncorrected memory errors{{ end }}.'
                   + ' It is held by %s.' % holder.text,
    },
    {
      name: 'InferenceGPUMissing',
      // The value is 0 where the lost GPU takes the whole source with it. If that does not say which GPU, each held one may be it.
      expr: |||
        holder:inference_gpu_missing:bool
        or
        0 * (holder:inference_gpu_unread:bool and on (job, instance, gpu) %(named)s)
        or
        0 * (holder:inference_gpu_unread:bool and on (job, instance) %(unnamed)s)
      ||| % { named: q.own('gpu_source_lost_gpu'), unnamed: q.own('gpu_source_lost_gpu', ['gpu=""']) },
      // dcgm-exporter's page is empty for a while after it starts.
      pending: '2m',
      severity: 'critical',
      subject: holder,
      summary: 'A GPU that a model held has vanished.',
      description: gpu + ' {{ if $value }}has vanished, though its source still answers{{ else }}cannot be read, since it or another GPU there'
                   + ' has fallen off the bus{{ end }}. It was held by %s.' % holder.text,
    },
    {
      name: 'InferenceGPUThrottled',
      // A busy GPU at its power limit is healthy. With MIG on there may be no utilisation, and then the engine tells of the load.
      expr: |||
        (
          group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (gpu_id) %(busy)s
          or
          group without (method, slice, pod) (holder:inference_gpu_claim:ratio) and on (%(target)s) (%(running)s > 0 or %(inFlight)s > 0)
        )
        and on (gpu_id)
        %(throttled)s
      ||| % terms {
        busy: gpus.perGPU('avg_over_time(%s[5m]) >= 0.25' % q.unified('gpu_utilization_ratio')),
        running: 'avg_over_time(%s[5m])' % q.unified('num_requests_running'),
        inFlight: 'avg_over_time(%s[5m])' % q.unified('requests_in_flight'),
        throttled: gpus.perGPU('avg_over_time(%s[5m]) >= %s' % [
          q.unified('gpu_throttled', ['reason=~"thermal|hardware"']),
          config.inferenceGPUThrottledRatio,
        ]),
      },
      pending: '10m',
      severity: 'warning',
      subject: holder,
      summary: 'A GPU under load is slowed down by heat or by its hardware.',
      description: '%s has been throttled under load for %s. It is held by %s.' % [gpu, self.pending, holder.text],
    },
    {
      name: 'InferenceGPUsIdle',
      expr: gpus.idle('sum by (%(replica)s) (holder:inference_gpu_claim:ratio)' % terms),
      pending: config.inferenceGPUIdleFor,
      severity: 'info',
      subject: holder,
      summary: 'An engine holds GPUs and serves no tokens.',
      description: 'For %s, %s has held {{ $value | printf "%%.2g" }} GPUs and served no token.' % [self.pending, holder.text],
    },
    {
      name: 'InferenceGPUSourceDown',
      expr: 'max by (%s) (%s) == 0\n' % [q.list(gpus.clusterLabels + ['job', 'instance']), q.own('gpu_source_up')],
      pending: '10m',
      severity: 'warning',
      subject: subjects.exporter,
      summary: 'An exporter cannot read its GPUs.',
      description: self.subject.text + ' has had no GPU readings for %s, so it cannot see GPU faults, and its GPUs are missing from the costs.' % self.pending,
    },
    {
      name: 'InferenceGPUReadingsMissing',
      expr: 'max by (%s) (%s)\n' % [q.list(gpus.clusterLabels + ['job', 'instance', 'source', 'family']), q.own('gpu_source_missing_family')],
      pending: '15m',
      severity: 'warning',
      subject: subjects.exporter,
      summary: 'A GPU source answers, but a core reading is missing.',
      description: self.subject.text + ' gets no {{ $labels.family }} from {{ $labels.source }}. A new version may have renamed that metric.',
    },
  ]
