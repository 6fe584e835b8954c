function(g, q, view, objectives)
  local panels = (import 'panels.libsonnet')(g);
  local selection = { model: ['model_name="$model"'] };
  local model = view(selection);
  local replicas = view(selection, per=['model_instance_name', 'instance']);
  local versions = view(selection, per=['runtime', 'runtime_version']);
  local objective = "The objectives come from the exporter's config. The share of latencies that must meet them is %s. " % objectives.share
                    + 'If the model has no objective, first tokens must come within %ss. ' % objectives.seconds
                    + 'Where a threshold lies between two buckets, the truth is between this figure and the one marked "at best".';
  local burn = model.objectivesMet('1h', of=function(share) '(1 - (%s)) / %s' % [share, objectives.budget]);
  local reporting(name=null) =
    model.aggregated('sum', 'group without (engine, served_model_name) (%s)' % q.inFlight(model.matchers), model.inFlight().needs, name);

  g.dashboard('Model', 'One model across its replicas and runtimes.', g.placeVariables + [
    // Not from the health series, which know no model unless the target was given one.
    g.variable('model', 'Model', q.modelSeries(view().matchers), 'model_name'),
  ], [
    g.stat('Replicas reporting', 'Engines that report their load for this model.', 'short', reporting()),
    g.stat('Requests in flight', 'Running plus waiting.', 'short', model.inFlight()),
    g.stat('Requests failing', panels.failuresDescription, 'percentunit', model.failureShare()) + g.whenEmpty('not reported'),
    g.stat('Objectives met', 'Over the time range shown. ' + objective, 'percentunit', model.objectivesMet('$__range'), width=6)
    + g.defaults({ decimals: 2 }),
    g.stat('Error budget burn, 1h', 'At 1 the budget lasts exactly its period. ' + objective, 'short', burn, width=6)
    + g.colors([[null, 'text'], [1, 'orange'], [14.4, 'red']]),
    panels.findings(view(selection, per=['model_instance_name', 'instance', 'code'])),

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
    panels.capacityUsage(replicas) + g.width(12),
    g.graph('Replicas needed', 'For each replica to be as full as the mixin is set to aim at. It is the figure to scale on.', 'short', [
      model.recorded('deployment:inference_replicas_needed:sum', 'needed', ['capacity_usage_ratio']),
      reporting('reporting'),
    ]) + g.width(12),
    g.graph('Requests in flight', 'Running plus waiting. Lines far apart point at the load balancer.', 'short', [replicas.inFlight()]),
    panels.fullness(replicas),
    panels.kvCache(replicas),

    g.row('Did the upgrade hurt?'),
    g.graph(
      'Unloaded time per token by version',
      'What a request would see if it ran alone, so versions can be compared under different loads. An estimate.',
      's',
      [versions.average('unloaded_time_per_token_seconds')],
    ) + g.width(12),
    g.graph(
      'Capacity by version',
      'The output tokens a second that one replica could sustain. An estimate, which also changes with the mix of requests.',
      'short',
      [versions.capacity()],
    ) + g.width(12),
    g.graph('Replicas by version', 'Restarts and new versions are marked on every graph.', 'short', [
      versions.plain('count by (runtime, runtime_version) (%s)' % model.own('target_info')),
    ]),
    panels.mean(versions, 'Time to first token by version, mean', 'time_to_first_token_seconds'),
    panels.mean(versions, 'Inter-token latency by version, mean', 'inter_token_latency_seconds'),
  ], panels.events(model))
