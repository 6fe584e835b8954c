function(g, q, view, objectives)
  local panels = (import 'panels.libsonnet')(g);
  local selection = { model: ['model_name="$model"'] };
  local model = view(selection);
  local replicas = view(selection, per=['model_instance_name', 'instance']);
  local versions = view(selection, per=['runtime', 'runtime_version']);
  local objective = "%s of first tokens, and of gaps between tokens, must meet the model's objectives in the exporter's config. " % objectives.percent
                    + 'Without one, first tokens must come within %ss. ' % objectives.seconds
                    + 'Where a threshold lies between two buckets, the truth is between this figure and the one marked "at best".';
  local burn = model.objectivesMet('1h', of=function(share) '(1 - (%s)) / %s' % [share, objectives.budget]);

  g.dashboard('Model', 'One model across its replicas and runtimes.', g.placeVariables + [
    // Not from the health series, which know no model unless the target was given one.
    g.variable('model', 'Model', q.modelSeries(view().matchers), 'model_name'),
  ], [
    g.stat(
      'Replicas reporting',
      'Engines that report their load for this model.',
      'short',
      model.aggregated('sum',
                       'group without (engine, served_model_name) (%s)' % q.inFlight(model.matchers),
                       model.inFlight().needs),
    ),
    g.stat('Requests in flight', 'Running plus waiting: the figure to scale on.', 'short', model.inFlight()),
    g.stat('Requests failing', panels.failuresDescription, 'percentunit', model.failureShare()) + g.whenEmpty('not reported'),
    g.stat('Objectives met', 'Over the time range shown. ' + objective, 'percentunit', model.objectivesMet('$__range'), width=6)
    + g.defaults({ decimals: 2 }),
    g.stat('Error budget burn, 1h', 'At 1 the budget lasts exactly its period. ' + objective, 'short', burn, width=6)
    + g.colors([[null, 'text'], [1, 'orange'], [14.4, 'red']]),

    g.row('Traffic'),
    g.graph('Finish reasons', 'Why requests ended.', 'reqps', [view(selection, per=['finished_reason']).rate('requests_finished', 'ended')]),
    g.graph('Requests', 'Requests that ended, well or badly. Rejected ones may be in two lines. Unsuccessful ones are of runtimes that do not tell an error from an abort.', 'reqps', [
      model.completions('completed'),
      model.failures('failed'),
      model.rate('requests_unsuccessful', 'unsuccessful'),
      model.rate('requests_rejected', 'rejected', otherwise=['http_unavailable_responses']),
    ]),
    panels.tokens(model),

    g.row('Latency'),
    panels.timeToFirstToken(model),
    panels.interTokenLatency(model),
    g.graph('Objectives met', objective, 'percentunit', model.objectivesMet('$__rate_interval')) + g.upToOne,
    panels.queueTime(model),
    panels.timePerOutputToken(model),
    panels.requestDuration(model),

    g.row('Why is it slow?'),
    panels.phases(model),
    panels.waitingByReason(view(selection, per=['waiting_reason'])),
    panels.prefillShare(model),
    panels.prefixCache(replicas),
    panels.promptSize(model),
    panels.outputSize(model),

    g.row('How full is it?'),
    g.graph('Requests in flight',
            'Running plus waiting. Lines far apart point at the load balancer.',
            'short',
            [replicas.inFlight()]) + g.width(6),
    panels.fullness(replicas) + g.width(6),
    panels.kvCache(replicas) + g.width(6),
    panels.freeKVTokens(replicas) + g.width(6),

    g.row('Did the upgrade hurt?'),
    g.graph('Replicas by version', 'Restarts and new versions are marked on every graph.', 'short', [
      versions.plain('count by (runtime, runtime_version) (%s)' % model.own('target_info')),
    ]),
    panels.p95(versions, 'Time to first token by version, p95', 'time_to_first_token_seconds'),
    panels.p95(versions, 'Inter-token latency by version, p95', 'inter_token_latency_seconds'),
  ], panels.events(model))
