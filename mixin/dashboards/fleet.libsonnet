function(g, q, view)
  local panels = (import 'panels.libsonnet')(g);
  local selection = { model: ['model_name=~"$model"'], runtime: ['runtime=~"$runtime"'] };
  local fleet = view(selection);
  local models = view(selection, per=['model_name', 'runtime']);
  local latencies = view(selection, per=['model_name']);
  local targets = view(selection, per=q.targetLabels + ['model_name']);
  local perTarget(expr, more=[]) = fleet.plain('max by (%s) (%s)' % [q.list(q.targetLabels + more), expr]);
  local up = fleet.own('target_up');
  // An alert on an exporter has no cluster or namespace, and concerns them all.
  local firing = 'ALERTS{%s}' % q.list(
    ['alertname=~"Inference.*"', 'alertstate="firing"'] + ['%s=~"$%s|"' % [label, label] for label in q.placeLabels]
  );
  local rulesLoaded = 'group(deployment:inference_up:bool)';

  local width(pixels) = { 'custom.minWidth': pixels };
  local targetColumn = {
    title: 'Target',
    label: 'model_instance_name',
    settings: g.link('instance', { target: 'model_instance_name', job: 'job', instance: 'instance' }) + width(180),
  };
  local modelColumn = { title: 'Model', label: 'model_name', settings: g.link('model', { model: 'model_name' }) + width(140) };
  local lastColumns = [{ title: label, label: label } for label in q.placeLabels] + [
    { title: 'Exporter', label: 'instance', settings: width(150) },
    { title: 'Job', label: 'job', settings: g.hidden },
  ];

  local tableDescription = 'One row per engine and model, those that are down first. Restarts are in the time range shown. '
                           + 'Families is the number of unified families that the engine fills. Running: ' + panels.runningDescription + ' Failing: ' + panels.failuresDescription;

  g.dashboard('Fleet', 'Every engine and model at a glance.', g.placeVariables + [
    g.filter('model', 'Model', q.modelSeries(fleet.targetMatchers), 'model_name'),
    g.filter('runtime', 'Runtime', q.own('target_info', fleet.targetMatchers), 'runtime'),
  ], [
    g.stat('Alerts firing', 'For every model and runtime.', 'short', fleet.plain('count(%s) or 0 * %s' % [firing, rulesLoaded]), width=3)
    + g.redFromOne + g.whenEmpty('no rules'),
    g.stat('Targets up', 'Engines that answered their last scrape.', 'short', fleet.plain('sum(%s)' % up), width=2),
    g.stat('Targets down',
           'Engines that failed their last scrape. Those of an exporter that is down are not seen.',
           'short',
           fleet.plain('sum(1 - %s)' % up),
           width=3)
    + g.redFromOne,
    g.stat('Shards without progress',
           'Shards that hold requests and do no work. Empty unless there is one, or every engine could show it.',
           'short',
           fleet.stalls())
    + g.redFromOne + g.whenEmpty('not all can tell'),
    g.stat('Requests failing',
           'Of the worst model. ' + panels.failuresDescription,
           'percentunit',
           fleet.failureShare(),
           width=3) + g.whenEmpty('not reported'),
    g.stat('Requests running', panels.runningDescription, 'short', fleet.running(), width=3),
    g.stat('Requests waiting', panels.waitingDescription, 'short', fleet.waiting(), width=3),
    g.stat('Output tokens/s', 'Tokens generated.', 'short', fleet.rate('generation_tokens'), width=3),

    g.table('Firing alerts', 'For every model and runtime. The runbook has an entry for each.', [
      { title: 'Alert', label: 'alertname', settings: width(240) },
      { title: 'Severity', label: 'severity' },
      modelColumn,
      targetColumn,
      { title: 'Shard', label: 'engine' },
      { title: 'Firing', query: fleet.plain(firing), settings: g.hidden },
    ] + lastColumns, sortBy='Severity', height=5),

    // The queries that have a model come first, so that a server with several gets a full row for each.
    g.table('Targets', tableDescription, [
      targetColumn,
      modelColumn,
      { title: 'Runtime', label: 'runtime' },
      { title: 'Version', label: 'runtime_version' },
      { title: 'Role', label: 'engine_role' },
      { title: 'Full', query: targets.max('capacity_usage_ratio'), settings: { unit: 'percentunit', decimals: 0 } + width(70) },
      { title: 'Running', query: targets.running() },
      { title: 'Waiting', query: targets.waiting() },
      { title: 'KV cache', query: targets.max('kv_cache_usage_ratio'), settings: { unit: 'percentunit', decimals: 0 } + width(90) },
      { title: 'Mean TTFT', query: targets.meanCell('time_to_first_token_seconds'), settings: { unit: 's' } + width(110) },
      { title: 'Failing', query: targets.failureShare(), settings: { unit: 'percentunit', decimals: 1 } },
      {
        title: 'Last model',
        query: perTarget('replica:inference_up:bool and on (%s) %s' % [q.list(q.targetLabels), up], ['model_name']),
        settings: g.hidden,
      },
      { title: 'State', query: fleet.state(), settings: g.states { 'custom.cellOptions': { type: 'color-text' } } },
      { title: 'Restarts', query: fleet.restarts() },
      { title: 'Families', query: perTarget(fleet.own('target_mapped_families')) },
      { title: 'Info', query: perTarget(fleet.own('target_info'), ['runtime', 'runtime_version']), settings: g.hidden },
    ] + lastColumns, sortBy='State', height=7),

    g.row('By model'),
    g.graph('Requests completed', 'Requests that ended well or, on SGLang, at all.', 'reqps', [models.completions()]),
    panels.failures(models),
    g.graph('Output tokens per second', 'Tokens generated.', 'short', [models.rate('generation_tokens')]),
    panels.waiting(models),
    panels.fullness(models),
    panels.kvCache(models),
    panels.mean(latencies, 'Time to first token, mean', 'time_to_first_token_seconds'),
    panels.mean(latencies, 'Inter-token latency, mean', 'inter_token_latency_seconds'),
    g.graph('Queue time, mean',
            'From arrival until the engine starts on the request.',
            's',
            [latencies.mean('request_queue_time_seconds', null)]),
  ], panels.events(fleet))
