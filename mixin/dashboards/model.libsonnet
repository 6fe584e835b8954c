function(g, q, view)
  local panels = (import 'panels.libsonnet')(g);
  local selected = ['model_name="$model"'];
  local model = view(selected);
  local replicas = view(selected, per=['model_instance_name', 'instance']);
  local objective = 'The objective is a first token within %ss for %s of requests. Engines with no bucket bound there are left out.' % [q.sloSeconds, q.sloPercent];

  g.dashboard('Model', 'One model across its replicas and runtimes.', g.scopeVariables + [
    // Not from the health series, which know no model unless the target was given one.
    g.variable('model', 'Model', q.anyOf('num_requests_waiting|request_success_total', view().matchers), 'model_name'),
  ], [
    g.stat(
      'Replicas reporting',
      'Engines that report a queue for this model.',
      'short',
      model.total('group without (engine) (%s)' % q.unified('num_requests_waiting', model.matchers), ['num_requests_waiting']),
      width=6,
    ),
    g.stat('Requests in flight', 'Running plus waiting: the figure to scale on.', 'short', model.inFlight(), width=6),
    g.stat('First token within %ss' % q.sloSeconds, 'Over the time range shown. ' + objective, 'percentunit', model.slo('%s', '$__range'), width=6)
    + g.defaults({ decimals: 2 }),
    g.stat('Error budget burn, 1h', 'At 1 the budget lasts exactly its period. ' + objective, 'short', model.slo('(1 - %s) / ' + q.sloBudget, '1h'), width=6)
    + g.colors([[null, 'text'], [0, 'green'], [1, 'orange'], [14.4, 'red']]),

    g.row('Traffic'),
    g.graph('Requests', 'Requests that ended, well or badly. Aborted ones are in neither line.', 'reqps', [
      model.rate('request_success', 'succeeded'),
      model.rate('request_failures', 'failed'),
    ]),
    g.graph('Finish reasons', 'Why requests ended.', 'reqps', [view(selected, per=['finished_reason']).rate('requests_finished')]),
    panels.tokens(model),

    g.row('Latency'),
    panels.timeToFirstToken(model),
    panels.queueTime(model),
    g.graph('First token within %ss' % q.sloSeconds, objective, 'percentunit', [model.slo('%s', '$__rate_interval')]) + g.upToOne,
    panels.interTokenLatency(model),
    panels.timePerOutputToken(model),
    panels.requestDuration(model),

    g.row('Replicas'),
    g.graph('Requests in flight', 'Running plus waiting. Lines far apart point at the load balancer.', 'short', [replicas.inFlight()]),
    panels.kvCache(replicas),
    panels.prefixCache(replicas),

    g.row('Request sizes'),
    panels.promptSize(model, width=12),
    panels.outputSize(model, width=12),
  ])
