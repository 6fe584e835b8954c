// Each builds on those before it.
function(config, q)
  local gpus = (import '../lib/gpus.libsonnet')(config, q);
  local models = gpus.totals(gpus.modelLabels, ['model_name!=""']);
  local record(name, expr) = { record: name, expr: std.rstripChars(expr, '\n') + '\n' };
  local part(usage, expr) = record('gpu:inference_part:ratio', expr) { labels: { usage: usage } };
  // A UUID of zeros is a placeholder, which GPUs on other hosts have too.
  local info(matcher) = q.unified('gpu_info', ['slice=""', 'gpu_uuid%s".*[^0-].*"' % matcher]);
  local withHost(expr) = 'label_replace(label_replace(%s, "at", "$1", "instance", "(.+)"), "at", "$1", "host", "(.+)")' % expr;
  local terms = {
    sighting: q.list(gpus.sightingLabels),
    seen: q.list(gpus.clusterLabels + gpus.sightingLabels + ['gpu_id', 'gpu_model', 'host']),
    holder: q.list(gpus.holderLabels),
    engine: q.list(gpus.engineLabels),
    target: q.list(q.targetLabels),
    reachable: q.reachable(),
    replica: q.list(q.targetLabels + ['model_name']),
    memory: config.inferenceRememberFor,
    lately: config.inferenceGPUHolderWindow,
    part: q.list(['gpu_id'] + gpus.costLabels),
    // What no engine holds of each GPU. Shares such as thirds leave a rounding error, which is no part.
    rest: '(1 - sum by (gpu_id) (holder:inference_gpu_share:ratio) or group by (gpu_id) (gpu:inference_seen:bool)) > 1e-9',
    ranNothing: gpus.perGPU('max_over_time(%s[5m])' % q.unified('gpu_utilization_ratio')) + ' == 0',
  };
  [
    // A GPU as one exporter sees it. Its gpu_id is its UUID, or else its host and index.
    // Where the source names no host, the exporter's address stands for it.
    record('gpu:inference_seen:bool', |||
      topk by (%(sighting)s) (1, group by (%(seen)s) (label_replace(
        label_replace(%(withUUID)s, "gpu_id", "$1", "gpu_uuid", "(.+)")
        or
        label_replace(label_join(%(withoutUUID)s, "gpu_id", "/", %(place)s), "gpu_id", "$1", "gpu_id", "/*(.+)"),
        "host", "$1", "at", "(.+)"
      )))
    ||| % terms {
      withUUID: withHost(info('=~')),
      withoutUUID: withHost(info('!~')),
      place: q.list(['"%s"' % label for label in gpus.clusterLabels + ['at', 'gpu']]),
    }),
    // An energy counter that stands still has not been updated yet, or is stuck.
    // dcgm-exporter's moves in steps, of which a new sidecar's first scrapes make too much, so older exporters come first.
    local fromEnergy = q.currentRate('gpu_energy_joules_total') + ' > 0';
    record('gpu:inference_watts:max', '%s\nor\n%s\nor\n%s' % [
      gpus.perGPU('%s and %s offset 5m' % [fromEnergy, q.unified('gpu_energy_joules_total')]),
      gpus.perGPU(fromEnergy),
      gpus.perGPU('avg_over_time(%(power)s[5m]) and %(power)s' % { power: q.unified('gpu_power_watts') }),
    ]),
    record('gpu:inference_price_per_hour:max', gpus.perGPU(q.unified('gpu_price_per_hour'))),

    // A share as its exporter gives it.
    record('holder:inference_gpu_claim:ratio', 'max by (%s) (%s)' % [
      q.list(q.union(q.targetLabels, gpus.holderLabels) + ['gpu', 'gpu_model', 'host', 'method']),
      gpus.withID(q.unified('instance_gpu_share_ratio'), ['gpu_model', 'host']),
    ]),
    // Who holds a GPU, or did just now: a fault often kills its holder. The holder is remembered for as long as
    // its model is down, so that the alert on the fault does not end just as the alert on the outage begins.
    record('holder:inference_gpu_held_lately:bool', |||
      group without (method, slice, pod) (last_over_time(holder:inference_gpu_claim:ratio[%(lately)s]))
      or
      last_over_time(holder:inference_gpu_held_lately:bool[%(lately)s]) and on (%(deployment)s) deployment:inference_up:bool == 0
    ||| % terms { deployment: q.list(q.deploymentLabels) }),
    // Who held a GPU when its source stopped answering, for as long as that lasts.
    record('holder:inference_gpu_unread:bool', |||
      (holder:inference_gpu_held_lately:bool or last_over_time(holder:inference_gpu_unread:bool[%(lately)s]))
      and on (job, instance)
      %(sourceUp)s == 0
    ||| % terms { sourceUp: q.own('gpu_source_up') }),
    // Exporters that each know only their own holder may each claim all of a GPU. Together they get it once.
    // If two exporters give one engine different teams, only one of those pays.
    record('holder:inference_gpu_share:ratio', |||
      %(claims)s
      / on (gpu_id) group_left ()
      clamp_min(sum by (gpu_id) (%(claims)s), 1)
    ||| % { claims: 'topk by (%(engine)s) (1, max by (%(holder)s) (holder:inference_gpu_claim:ratio))' % terms }),
    // A replica's tokens, spread over its GPUs on the host that reports them. So a replica whose GPUs are unknown does not
    // make its model look cheap, and one that two exporters watch counts once.
    record('holder:inference_generation_tokens:rate5m', |||
      max by (%(holder)s) (
        sgn(holder:inference_gpu_claim:ratio + 1)
        * on (%(replica)s) group_left ()
        (
          max by (%(replica)s) (%(tokens)s)
          /
          count by (%(replica)s) (holder:inference_gpu_claim:ratio)
        )
      )
      and
      holder:inference_gpu_share:ratio
    ||| % terms {
      tokens: 'sum by (%s) (%s)' % [q.list(q.targetLabels + ['model_name', 'engine_role']), q.currentRate('generation_tokens_total')],
    }),
    // Present for a model some of whose tokens have no rate yet.
    record('holder:inference_tokens_unrated:bool', 'group by (%s) (%s)' % [q.list(q.placedModelLabels), q.unrated('generation_tokens_total')]),
    // How many more hosts an engine that holds GPUs was started on, or 0. Its ranks on those hosts make no tokens, and have no such series.
    record('holder:inference_later_hosts:count', |||
      (max by (%(replica)s) (%(hosts)s) - 1 or 0 * group by (%(replica)s) (%(tokens)s))
      and on (%(replica)s)
      holder:inference_gpu_claim:ratio
    ||| % terms { hosts: q.unified('replica_hosts'), tokens: q.anyOf('generation_tokens_total|forwarded_tokens_total') }),
    // Present for a model that has fewer such ranks in sight than its engines were started with.
    record('holder:inference_hosts_missing:count', |||
      sum by (%(model)s) (
        holder:inference_later_hosts:count
        or
        -group by (%(replica)s) (holder:inference_gpu_claim:ratio)
      ) > 0
    ||| % terms { model: q.list(q.placedModelLabels) }),
    // Present for a model in which one team has GPUs and counts no tokens, while another team counts some. The first team's GPUs
    // may then work for the second, as when only the decode servers have a team label, and the second's tokens would look too cheap.
    // An engine that is down works for nobody.
    record('holder:inference_paid_by_others:bool', |||
      group by (%(model)s) (
        holder:inference_gpu_claim:ratio and on (%(holder)s) holder:inference_gpu_share:ratio
        unless on (%(payer)s) holder:inference_generation_tokens:rate5m
        unless on (%(target)s) %(reachable)s == 0
      )
      and on (%(model)s)
      holder:inference_generation_tokens:rate5m
    ||| % terms { model: q.list(q.placedModelLabels), payer: q.list(q.placedModelLabels + gpus.costLabels) }),
    // The part of each GPU that is no model's.
    record('gpu:inference_unattributed:ratio', |||
      clamp_min(1 - sum by (gpu_id) (holder:inference_gpu_share:ratio{model_name!=""}), 0)
      or
      group by (gpu_id) (gpu:inference_seen:bool)
    |||),

    record('model:inference_gpus:sum', models.gpus),
    record('model:inference_gpu_watts:sum', models.watts),
    record('model:inference_tokens_per_joule:rate5m', models.tokensPerJoule),
    record('model:inference_cost_per_million_tokens:rate5m', models.costPerMillionTokens),

    // The shares of the engines that served no token in 5 minutes. Of an engine that is down, only its GPU can show that.
    record('holder:inference_idle_share:ratio', |||
      holder:inference_gpu_share:ratio and on (%(holder)s) (
      %(idle)s
      or
      holder:inference_gpu_claim:ratio and on (%(target)s) %(reachable)s == 0 and on (gpu_id) %(ranNothing)s
      )
    ||| % terms { idle: std.rstripChars(gpus.idle('holder:inference_gpu_claim:ratio'), '\n') }),
    // Each GPU in parts that add up to 1, by who pays and by usage. What no engine holds is idle if the GPU ran nothing in 5 minutes.
    part('held', 'sum by (%(part)s) (holder:inference_gpu_share:ratio unless holder:inference_idle_share:ratio)' % terms),
    part('held_idle', 'sum by (%(part)s) (holder:inference_idle_share:ratio)' % terms),
    part('idle', '%(rest)s and %(ranNothing)s' % terms),
    part('unattributed', '%(rest)s unless %(ranNothing)s' % terms),
    record('team:inference_cost_per_hour:sum', |||
      sum by (%(by)s) (
        gpu:inference_part:ratio
        * on (gpu_id) group_left (%(cluster)s)
        topk by (gpu_id) (1, gpu:inference_seen:bool * on (gpu_id) group_left () gpu:inference_price_per_hour:max)
      )
    ||| % { by: q.list(gpus.clusterLabels + gpus.costLabels + ['usage']), cluster: q.list(gpus.clusterLabels) }),

    // Some sources give no Xid until there has been one.
    record('gpu:inference_last_xid:code', |||
      %s
      or
      0 * group by (gpu_id) (gpu:inference_seen:bool)
    ||| % gpus.perGPU(q.unified('gpu_last_xid'))),
    // An Xid stays after the GPU has recovered, so only a change is news. The label xid repeats the value.
    record('gpu:inference_new_xid:code', |||
      (gpu:inference_last_xid:code != last_over_time(gpu:inference_last_xid:code[%(memory)s] offset 1m))
      * on (gpu_id) group_left (xid)
      count_values by (gpu_id) ("xid", gpu:inference_last_xid:code)
    ||| % terms),
    // The GPUs on an exporter's whole page, while its source answers.
    record('exporter:inference_gpus:count', 'count by (job, instance) (%s)\nor\n0 * group by (job, instance) (%s == 1)' % [
      q.unified('gpu_info', ['slice=""', 'model_instance_name=""']),
      q.own('gpu_source_up'),
    ]),
    // Who held a GPU when it vanished. Its exporter must list fewer than before, since a GPU can also change its id.
    record('holder:inference_gpu_missing:bool', |||
      (
        holder:inference_gpu_held_lately:bool
        or
        last_over_time(holder:inference_gpu_unread:bool[%(lately)s])
        or
        last_over_time(holder:inference_gpu_missing:bool[%(lately)s])
      )
      and on (job, instance)
      exporter:inference_gpus:count < max_over_time(exporter:inference_gpus:count[%(memory)s])
      unless on (gpu_id)
      gpu:inference_seen:bool
    ||| % terms),
  ]
