// A view makes the queries of one part of a dashboard: which series it selects, and one line for each of what.
// Every query lists the families that it needs, from which its panel says who cannot fill it.
function(config, q) function(selected=[], per=[])
  local matchers = ['%s="$%s"' % [label, label] for label in config.inferenceScopeLabels] + selected;
  local legend(name, labels) = std.join(' ', std.prune([name] + ['{{%s}}' % label for label in labels]));
  local apart(labels) = per + [label for label in labels if !std.member(per, label)];
  local query(expr, needs, name, labels) = { expr: expr, needs: needs, legend: legend(name, labels) };
  local rate(name) = 'rate(%s[$__rate_interval])' % q.unified(name, matchers);
  local aggregate(operator, labels, expr) = '%s by (%s) (%s)' % [operator, q.list(labels), expr];
  local by = apart(['engine_role']);
  {
    matchers:: matchers,

    // For the exporter's own series, which have no role.
    plain(expr, name=null):: query(expr, [], name, per),
    own(name):: q.own(name, matchers),
    // 0 is down, 1 up and 2 asleep.
    state():: self.plain(aggregate('sum', q.targetLabels, q.series('', ['__name__=~"inference_exporter_target_(up|sleeping)"'] + matchers))),

    // For unified families.
    total(expr, needs, name=null, operator='sum'):: query(aggregate(operator, by, expr), needs, name, by),
    sum(family, name=null):: self.total(q.unified(family, matchers), [family], name),
    max(family, name=null):: self.total(q.unified(family, matchers), [family], name, 'max'),
    rate(family, name=null):: self.total(rate(family + '_total'), [family], name),
    inFlight():: self.total(q.inFlight(matchers), ['num_requests_running', 'num_requests_waiting']),

    // The whole is counted only where the part is reported.
    ratio(part, whole, name=null)::
      local parts = rate(part + '_total');
      local wholes = '%s and %s' % [rate(whole + '_total'), parts];
      query('%s / %s' % [aggregate('sum', by, parts), aggregate('sum', by, wholes)], [part, whole], name, by),

    // Only latencies are aligned; sizes always have each runtime's own bounds.
    local histogramLabels(family) =
      if config.inferenceAlignedBuckets && std.endsWith(family, '_seconds') then by else apart(['runtime', 'engine_role']),

    quantile(percent, family, name='p%d' % percent)::
      local labels = histogramLabels(family);
      query('histogram_quantile(%g, %s)' % [percent / 100, aggregate('sum', labels + ['le'], rate(family + '_bucket'))], [family], name, labels),

    distribution(family)::
      local labels = histogramLabels(family);
      local mean = '%s / %s' % [aggregate('sum', labels, rate(family + suffix)) for suffix in ['_sum', '_count']];
      [self.quantile(50, family), self.quantile(95, family), query(mean, [family], 'mean', labels)],

    slo(format, window)::
      local attainment = std.strReplace(std.rstripChars(q.sloAttainment(window, matchers), '\n'), '\n', ' ');
      query(format % attainment, ['time_to_first_token_seconds'], null, histogramLabels('time_to_first_token_seconds')),
  }
