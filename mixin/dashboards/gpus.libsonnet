function(config, g, q, view)
  local gpus = (import '../lib/gpus.libsonnet')(config, q);
  local query(expr, legend='') = { expr: std.rstripChars(expr, '\n'), needs: [], legend: legend };
  local place = view().targetMatchers;
  local ofModel = place + ['model_name=~"$model"'];
  local models = gpus.totals(['model_name'], ofModel + ['model_name!=""']);

  // A GPU is in no namespace and may serve several models, so only the cluster and the host select it.
  local onHost = [matcher for matcher in place if !std.startsWith(matcher, 'namespace=')] + ['host=~"$host"'];
  local seen = 'gpu:inference_seen:bool{%s}' % q.list(onHost);
  local listed = 'topk by (gpu_id) (1, group by (gpu_id, host, gpu, gpu_model) (%s))' % seen;
  local selected(perGPU) = '(%s and on (gpu_id) %s)' % [perGPU, seen];
  local named(perGPU) = query('%s * on (gpu_id) group_left (host, gpu, gpu_model) %s' % [perGPU, listed], '{{host}} GPU {{gpu}}');
  local reading(name, matchers=[]) = gpus.perGPU(q.unified(name, matchers));
  // A source gives the memory of the whole GPU or of its slices, and never both.
  local memory(name) = 'sum by (gpu_id) (%s)' % gpus.perGPU(q.unified(name), ['slice']);
  local memoryInUse = named('(%s / %s)' % [memory('gpu_memory_used_bytes'), memory('gpu_memory_total_bytes')]);
  local unattributed = selected('gpu:inference_unattributed:ratio');
  // Hours times the value, for the time range shown.
  local overRange(expr) = query('sum_over_time((%s)[$__range:30s]) / 120' % expr);
  local byModel(expr) = query(expr, '{{model_name}}');

  // The parts of the selected GPUs, each with the name of its line: its team, or else what it is.
  local setPayer(expr, name, label, pattern) = 'label_replace(%s, "cost_payer", "%s", "%s", "%s")' % [expr, name, label, pattern];
  local parts(matchers='') = setPayer(
    setPayer(selected('gpu:inference_part:ratio' + matchers), '$1', 'usage', '(idle|unattributed)'),
    '$1',
    '$cost_label',
    '(.+)',
  );
  local byPayer(expr) = setPayer('sum by (cost_payer) (%s)' % expr, 'no $cost_label', 'cost_payer', '');
  local costByPayer(matchers='') = byPayer('%s * on (gpu_id) group_left () gpu:inference_price_per_hour:max' % parts(matchers));
  local gpusByPayer = byPayer(parts());
  local unpricedByPayer = byPayer('%s unless on (gpu_id) gpu:inference_price_per_hour:max' % parts());
  local partsAddUp = 'The parts add up to the cost per hour above, so only the cluster and the host filter them. No engine holds the idle and'
                     + ' the unattributed part: idle GPUs ran nothing in 5 minutes, and unattributed ones may be in use. ';

  local graphOfGPUs(title, description, unit, query) =
    g.graph(title, description, unit, [query], width=12) + g.defaults({ custom+: { fillOpacity: 0 } });

  local modelColumn = { title: 'Model', label: 'model_name', settings: g.link('model', { model: 'model_name' }) };
  local gpuColumns = [{ title: 'Host', label: 'host' }, { title: 'GPU', label: 'gpu' }];
  local percent = { unit: 'percentunit', decimals: 0 };
  local money = { decimals: 2 };
  local noPrice = 'Empty unless gpus.price_per_hour gives each GPU a price. It is in the currency of those prices.';

  g.dashboard('GPUs', 'Who holds which GPU, and what tokens cost.', g.placeVariables + [
    g.filter('model', 'Model', 'holder:inference_gpu_share:ratio{%s}' % q.list(place), 'model_name'),
    g.filter('host', 'Host', 'gpu:inference_seen:bool', 'host'),
    g.choice('cost_label', 'Cost by', gpus.costLabels),
  ], [
    g.stat('GPUs', 'Physical GPUs, each once however many exporters see it.', 'short', query('count(%s)' % listed))
    + g.whenEmpty('no GPU source'),
    g.stat('Unattributed', 'GPUs, or parts of them, that no known model holds. They may still be in use.', 'short', query(
      'sum%s' % unattributed
    )),
    g.stat('Held and idle', 'GPUs of engines that served no token in 5 minutes.', 'short', query(
      'sum(holder:inference_idle_share:ratio{%s}) or 0 * count(%s)' % [q.list(ofModel), seen]
    )),
    g.stat('Power', 'Of the GPUs alone, over the last 5 minutes.', 'watt', query('sum%s' % selected('gpu:inference_watts:max'))),
    g.stat('Cost per hour', 'Of all GPUs that have a price, held or not.', 'short', query(
      'sum%s' % selected('gpu:inference_price_per_hour:max')
    )) + g.defaults(money) + g.whenEmpty('no prices'),
    g.stat('Sources down', 'Exporters that cannot read their GPUs, which are then missing here.', 'short', query(
      'sum(1 - max by (%s) (%s))' % [q.list(gpus.clusterLabels + ['job', 'instance']), q.own('gpu_source_up')]
    )) + g.redFromOne,

    g.table('Models', 'On all hosts, and over the last 5 minutes but for the last two columns. Tokens are the generated ones. Cost: ' + noPrice, [
      modelColumn,
      { title: 'GPUs', query: query(models.gpus) },
      { title: 'Power', query: query(models.watts), settings: { unit: 'watt' } },
      { title: 'Tokens/s', query: query(models.tokens), settings: { unit: 'none', decimals: 0 } },
      { title: 'Tokens per joule', query: query(models.tokensPerJoule), settings: { decimals: 2 } },
      { title: 'Cost per hour', query: query(models.pricePerHour), settings: money },
      { title: 'Cost per million tokens', query: query(models.costPerMillionTokens), settings: money { 'custom.minWidth': 190 } },
      { title: 'Energy in range', query: overRange(models.watts), settings: { unit: 'watth' } },
      { title: 'Cost in range', query: overRange(models.pricePerHour), settings: money },
    ], sortBy='Model', height=5),
    g.graph('Cost per million tokens', 'Generated tokens. ' + noPrice, 'short', [byModel(models.costPerMillionTokens)], width=6),
    g.graph('Tokens per joule', 'Generated tokens over the energy of the GPUs alone.', 'short', [byModel(models.tokensPerJoule)], width=6),
    g.graph('Power by model', 'A shared GPU is split by the shares of its holders.', 'watt', [
      byModel(models.watts),
      query('sum(%s * gpu:inference_watts:max)' % unattributed, 'unattributed'),
    ], width=6),
    g.graph('GPUs by model', 'The sum of its shares.', 'short', [
      byModel(models.gpus),
      query('sum%s' % unattributed, 'unattributed'),
    ], width=6),

    g.row('Cost by $cost_label'),
    g.table('Who pays', partsAddUp + 'A GPU with no price is in no cost.', [
      { title: 'Payer', label: 'cost_payer' },
      { title: 'GPUs', query: query(gpusByPayer) },
      { title: 'GPUs with no price', query: query('%s or 0 * %s' % [unpricedByPayer, gpusByPayer]) },
      { title: 'Cost per hour', query: query(costByPayer()), settings: money },
      { title: 'Of that, held and idle', query: query('%s or 0 * %s' % [costByPayer('{usage="held_idle"}'), costByPayer()]), settings: money },
      { title: 'Cost in range', query: overRange(costByPayer()), settings: money },
    ], sortBy='Payer', height=8) + g.width(14),
    g.graph('Cost per hour by payer', partsAddUp + noPrice, 'short', [query(costByPayer(), '{{cost_payer}}')], width=10) + g.stacked,

    g.row('GPUs'),
    g.table('Who holds what', 'A row for each engine and GPU, with the share that its exporter gives and how that was found.', gpuColumns + [
      { title: 'Slice', label: 'slice' },
      modelColumn,
      { title: 'Target', label: 'model_instance_name', settings: { 'custom.minWidth': 180 } },
      { title: 'Share', query: query('holder:inference_gpu_claim:ratio{%s}' % q.list(ofModel + ['host=~"$host"'])), settings: percent },
      { title: 'Found by', label: 'method' },
      { title: 'Exporter', label: 'instance' },
    ], sortBy='Host', height=8),
    g.table('Every GPU', 'The last Xid stays after a GPU has recovered. The runbook says what the codes mean.', gpuColumns + [
      { title: 'Kind', label: 'gpu_model', settings: { 'custom.minWidth': 180 } },
      { title: 'Unattributed', query: named('gpu:inference_unattributed:ratio'), settings: percent },
      { title: 'Busy', query: named(reading('gpu_utilization_ratio')), settings: percent },
      { title: 'Memory', query: memoryInUse, settings: percent },
      { title: 'Power', query: named('gpu:inference_watts:max'), settings: { unit: 'watt', decimals: 0 } },
      { title: 'Temperature', query: named(reading('gpu_temperature_celsius')), settings: { unit: 'celsius' } },
      { title: 'Last Xid', query: named(reading('gpu_last_xid')) },
      {
        title: 'Health',
        query: named(reading('gpu_healthy')),
        settings: {
          mappings: [{ type: 'value', options: { '0': { text: 'unhealthy', color: 'red' }, '1': { text: 'ok', color: 'text' } } }],
          'custom.cellOptions': { type: 'color-text' },
        },
      },
      { title: 'Id', label: 'gpu_id', settings: { 'custom.minWidth': 340 } },
    ], sortBy='Host', height=10),
    graphOfGPUs(
      'Busy',
      'The share of time in which a kernel ran, on the busiest slice. It is near 100% long before a GPU is full.',
      'percentunit',
      named(reading('gpu_utilization_ratio')),
    ) + g.upToOne,
    graphOfGPUs('Memory in use', 'Most engines take their memory at the start, and keep it while idle.', 'percentunit', memoryInUse)
    + g.upToOne,
    graphOfGPUs('Temperature', 'Of the GPU itself.', 'celsius', named(reading('gpu_temperature_celsius'))),
    graphOfGPUs(
      'Throttled',
      'Whether heat or the hardware slows the GPU down. Empty unless the source has the reasons for throttling.',
      'short',
      named(reading('gpu_throttled', ['reason=~"thermal|hardware"'])),
    ) + g.upToOne,
  ])
