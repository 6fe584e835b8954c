// A view makes the queries of one part of a dashboard: which series it selects, and one line for each of what.
// Every query lists the families that it needs, from which its panel says who cannot fill it. A list among them asks for any one.
//
// A selection has lists of matchers, each optional: for the target, the model and the runtime.
function(config, q) function(selection={}, per=[])
  local objectives = (import 'objectives.libsonnet')(config, q);
  local selected(part) = std.get(selection, part, []);
  local place = [
    (if std.member(config.inferenceScopeLabels, label) then '%s="$%s"' else '%s=~"$%s"') % [label, label]
    for label in q.placeLabels
  ];
  local targetMatchers = place + selected('target');
  local matchers = targetMatchers + selected('model') + selected('runtime');
  local onTarget = 'on (%s)' % q.list(q.targetLabels);

  local legend(name, labels) = std.join(' ', std.prune([name] + ['{{%s}}' % label for label in labels]));
  local query(expr, needs, name, labels) = { expr: std.rstripChars(expr, '\n'), needs: needs, legend: legend(name, labels) };
  local aggregate(operator, labels, expr) = '%s by (%s) (%s)' % [operator, q.list(labels), expr];
  local rate(name, more=[]) = q.rate(name, '$__rate_interval', matchers + more);

  local by = q.union(per, ['engine_role']);
  // For shares and latencies. served_model_name keeps the steps of a Triton ensemble apart.
  local byStep = q.union(by, ['served_model_name']);
  local total(needs, name, expr) = query(aggregate('sum', by, expr), needs, name, by);
  // A line for each server shows what passed through it, whoever else counts that too.
  local isPerServer = std.member(per, 'model_instance_name') || selected('target') != [];
  local rateOf(name, matchers) = q.rate(name, '$__rate_interval', matchers);
  local totalRate(name) =
    if !q.hasForwarded(name) then rate(name)
    else if isPerServer then '(%s or %s)' % [rate(name), q.forwarded(name, rateOf, matchers)]
    else q.ownedOrForwarded(name, rateOf, matchers);
  local load(expr) = if isPerServer then expr(matchers) else q.ownedOrFrontends(expr, matchers);
  {
    local view = self,
    matchers:: matchers,
    targetMatchers:: targetMatchers,

    // For the exporter's own series, which have no role.
    plain(expr, name=null, needs=[]):: query(expr, needs, name, per),

    // A target's health series has no runtime, and no model unless it was given one.
    own(name)::
      local all = q.own(name, targetMatchers);
      local ofModel = if selected('model') == [] then all else '(%s or %s and %s replica:inference_up:bool{%s})' % [
        q.own(name, targetMatchers + selected('model')),
        all,
        onTarget,
        q.list(selected('model')),
      ];
      if selected('runtime') == [] then ofModel
      else '(%s and %s %s)' % [ofModel, onTarget, q.own('target_info', targetMatchers + selected('runtime'))],

    // 0 is down, 1 up and 2 asleep.
    state():: view.plain(aggregate('max', q.targetLabels, '2 * (%s == 1) or %s' % [view.own('target_sleeping'), view.own('target_up')])),

    // Each point looks back over its own step, so that a short finding shows in a long range too.
    // A replica's model is remembered, since one that is down names none.
    findings()::
      local lately(series) = 'max_over_time(%s[$__rate_interval])' % series;
      local ofTargets = lately(q.own('target_finding', targetMatchers));
      local ofModel = if selected('model') == [] then ofTargets else '(%s or %s and %s %s)' % [
        lately(q.own('target_finding', targetMatchers + selected('model'))),
        ofTargets,
        onTarget,
        lately('replica:inference_up:bool{%s}' % q.list(selected('model'))),
      ];
      view.plain(aggregate('max', per, ofModel)),

    // The times that the counter rose, since increase() would extrapolate.
    restarts()::
      local counter = q.own('target_restarts_total', targetMatchers) + '[$__range]';
      view.plain(aggregate('max', q.targetLabels, '(changes(%s) - resets(%s)) and %s' % [counter, counter, view.own('target_up')])),

    // For unified families.
    aggregated(operator, expr, needs, name=null):: query(aggregate(operator, by, expr), needs, name, by),
    sum(family, name=null):: total([family], name, q.unified(family, matchers)),
    max(family, name=null):: view.aggregated('max', q.unified(family, matchers), [family], name),
    // Each server has the first of these families that it reports.
    rate(family, name=null, otherwise=[]):: total(
      [[family] + otherwise], name, std.join(' or ', [totalRate(each + '_total') for each in [family] + otherwise])
    ),
    completions(name=null):: total([['request_success', 'requests_finished']], name, '%s or ignoring (finished_reason) %s' % [
      totalRate('request_success_total'),
      rate('requests_finished_total'),
    ]),
    failures(name):: total([['request_failures', 'http_responses']], name, q.failed('$__rate_interval', matchers)),
    inFlight():: total([['num_requests_running', 'num_requests_waiting', 'requests_in_flight']], null, load(q.inFlight)),
    running():: total([['num_requests_running', 'requests_in_flight']], null, load(function(matchers) '(%s or %s)' % [
      q.unified(family, matchers)
      for family in ['num_requests_running', 'requests_in_flight']
    ])),
    waiting():: total([['num_requests_waiting', 'requests_in_flight']], null, load(
      function(matchers) q.queue(function(gauge) gauge, '$__rate_interval', matchers)
    )),

    // The whole is counted only where the part is reported.
    ratio(part, whole, name=null, unless=null)::
      local parts = if unless == null then rate(part + '_total') else '(%s unless %s)' % [rate(part + '_total'), unless];
      local wholes = '%s and %s' % [rate(whole + '_total'), parts];
      query('%s / %s' % [aggregate('sum', by, parts), aggregate('sum', by, wholes)], [part, whole], name, by),

    // Before 0.16, vLLM looks a waiting request up again at every step, and counts its hits each time.
    prefixHitRatio()::
      local repeating = '%s > 1.2 * %s' % [rate('prefix_cache_queries_total', ['runtime="vLLM"']), rate('prompt_tokens_total')];
      self.ratio('prefix_cache_hits', 'prefix_cache_queries', unless=repeating) { needs+: ['prompt_tokens'] },

    prefillShare()::
      local seconds(phase) = aggregate('sum', by, rate(phase + '_time_seconds_total'));
      local share = '%s / (%s + %s)' % [seconds('prefill'), seconds('prefill'), seconds('decode')];
      query(share, ['prefill_time_seconds', 'decode_time_seconds'], 'prefill', by),

    // Running requests against the limit, on the fullest shard.
    fullness():: view.aggregated(
      'max',
      '(%s or %s) / (%s > 0)' % [q.unified(family, matchers) for family in ['num_requests_running', 'requests_in_flight', 'max_running_requests']],
      [['num_requests_running', 'requests_in_flight']],
    ),

    // Only servers that can show a failure are counted, so that the others cannot pass for healthy.
    failureShare()::
      local window = '$__rate_interval';
      local failed = '(%s or %s or 0 * sum without (status_class) (%s))' % [
        q.failed(window, matchers),
        q.failedOrInvalid(window, matchers),
        q.serverRate('http_responses_total', window, matchers),
      ];
      local answered = '%s + %s or %s' % [failed, q.succeeded(window, matchers), failed];
      // Where a line has several models, or an ensemble's steps, it shows the worst.
      local sum(expr) = aggregate('sum', q.union(byStep, ['model_name']), expr);
      view.aggregated('max', '%s / (%s > 0)' % [sum(failed), sum(answered)], []),

    // 0 only if every engine that is awake could show a stall.
    stalls()::
      local progress = q.unified('progress_total', matchers);
      local blind = '%s == 0 unless %s %s' % [view.own('target_sleeping'), onTarget, progress];
      view.plain('count(%s) or (0 * count(%s) unless count(%s))' % [q.stalled(matchers), progress, blind], needs=['progress']),

    // The least and the most that can have met each objective. Where the buckets decide every latency, there is only the first.
    objectivesMet(window, of=function(share) share)::
      local labels = byStep + ['objective'];
      local sum(count) = aggregate('sum', labels, objectives[count](window, matchers));
      local met(missed) = of('1 - %s / (%s > 0)' % [missed, sum('observations')]);
      local part(expr, name) = query(expr, ['time_to_first_token_seconds'], name, labels);
      [
        part(met('(%s + %s or %s)' % [sum('misses'), sum('undecided'), sum('misses')]), null),
        part('%s and %s > 0' % [met(sum('misses')), sum('undecided')], 'at best'),
      ],

    // Only latencies are aligned; sizes always have each runtime's own bounds.
    local histogramLabels(family) = q.union(byStep, if std.endsWith(family, '_seconds') then q.bucketLabels else ['runtime']),
    local withVersion(expr) =
      if !std.member(per, 'runtime_version') then expr
      else '%s * %s group_left (runtime_version) topk by (%s) (1, %s)' % [
        expr,
        onTarget,
        q.list(q.targetLabels),
        q.own('target_info', targetMatchers),
      ],
    local buckets(family, labels, more=[]) = aggregate('sum', labels, withVersion(rate(family + '_bucket', more))),
    local estimate(percent, family) = 'histogram_quantile(%g, %s)' % [percent / 100, buckets(family, histogramLabels(family) + ['le'])],
    local pastLastBound(percent, family) =
      local labels = histogramLabels(family);
      '%s / %s <= %g' % [
        aggregate('max', labels, buckets(family, labels + ['le'], ['le!="+Inf"'])),
        buckets(family, labels, ['le="+Inf"']),
        percent / 100,
      ],

    // Two queries, of which one has data: the buckets tell nothing past their last bound.
    quantile(percent, family, name='p%d' % percent)::
      local part(value, operator) = query('%s %s %s' % [value, operator, pastLastBound(percent, family)], [family], name, histogramLabels(family));
      local ownLastBound = withVersion(q.unified('histogram_last_bound_seconds', matchers + ['histogram="%s"' % family]));
      local lastBound = '(%s or %s)' % [aggregate('min', histogramLabels(family), ownLastBound), estimate(percent, family)];
      [part(estimate(percent, family), 'unless'), part(lastBound, 'and') { legend+: ' (past the last bucket)', pastLastBound: true }],

    // A mean is exact, so it needs no common buckets. A quantile would hide any change within one bucket.
    mean(family, name='mean')::
      query('%s / %s' % [aggregate('sum', byStep, withVersion(rate(family + suffix))) for suffix in ['_sum', '_count']], [family], name, byStep),

    // One value for a table's row: that of its slowest step.
    meanCell(family):: query(aggregate('max', by, view.mean(family).expr + ' >= 0'), [family], null, by),

    average(family):: view.aggregated('avg', withVersion(q.unified(family, matchers)), [family]),

    // The tokens a second that one replica could generate. A nearly idle one says too little about that.
    capacity()::
      local load = 'sum without (engine) (%s)' % q.perSecond('generation_tokens_total', '5m', matchers);
      view.aggregated('avg', withVersion('(%s / (%s >= 0.1))' % [load, q.unified('capacity_usage_ratio', matchers)]), ['capacity_usage_ratio', 'generation_tokens']),

    // A recording rule's series, which has no job or target.
    recorded(rule, name, needs):: view.aggregated('sum', '%s{%s}' % [rule, q.list(place + selected('model'))], needs, name),

    frontendsMeanSize(kind)::
      local sum(name, more) = aggregate('sum', by, q.withoutOwner(rate(name, ['engine_role="frontend"'] + more), matchers));
      query('%s / (%s > 0)' % [sum('forwarded_tokens_total', ['kind="%s"' % kind]), sum('forwarded_requests_total', ['outcome!="rejected"'])], [], 'mean', by),

    distribution(family):: view.quantile(50, family) + view.quantile(95, family) + [view.mean(family)],

    // Marks on every graph.
    restartEvents():: 'increase(%s[$__rate_interval]) > 0 and %s' % [q.own('target_restarts_total', targetMatchers), view.own('target_up')],
    // By version and not by target, since an upgrade in Kubernetes replaces the target.
    versionEvents()::
      local known = q.own('target_info', targetMatchers + selected('runtime') + ['runtime_version!=""']);
      local versions(expr) = aggregate('group', q.placeLabels + ['runtime', 'runtime_version'], expr);
      local earlier = versions('last_over_time(%s[15m] offset $__rate_interval)' % known);
      '(%s unless %s) and ignoring (runtime_version) %s' % [versions('%s and %s %s' % [known, onTarget, view.own('target_up')]), earlier, earlier],
  }
