// The little of Grafana's dashboard model that the mixin uses.
local unreported = import '../generated/unreported.json';

local datasource = { type: 'prometheus', uid: '${datasource}' };
local refId(index) = std.char(std.codepoint('A') + index);
local steps(colors) = { mode: 'absolute', steps: [{ color: step[1], value: step[0] } for step in colors] };

// A sentence for each family that the queries need and some runtime lacks.
local gaps(queries) =
  local lacking(families) = [runtime for runtime in unreported[families[0]] if std.all([std.member(unreported[other], runtime) for other in families])];
  std.set([
    'No %s from %s.' % [families[0], std.join(', ', lacking(families))]
    for query in queries
    for families in [if std.isArray(need) then need else [need] for need in query.needs]
    if lacking(families) != []
  ]);

local whyEmpty(queries) = std.join(' ', std.prune([
  'No data.',
  if gaps(queries) != [] then 'The description says which runtimes lack it.',
  if std.member(queries[0].expr, '$__rate_interval') then "If all rates are empty, set the data source's scrape interval.",
]));

local panel(type, title, description, unit, queries, width, height, target) = {
  type: type,
  title: title,
  description: std.join('\n\n', [description] + gaps(queries)),
  datasource: datasource,
  gridPos: { w: width, h: height },
  fieldConfig: { defaults: { unit: unit }, overrides: [] },
  targets: std.mapWithIndex(function(i, query) { refId: refId(i), expr: query.expr } + target(query), queries),
};

local override(matcher, settings) = {
  matcher: matcher,
  properties: [{ id: key, value: settings[key] } for key in std.objectFields(settings)],
};

local pastLastBound(index) = override(
  { id: 'byFrameRefID', options: refId(index) },
  { color: { mode: 'fixed', fixedColor: 'red' }, 'custom.drawStyle': 'points', 'custom.showPoints': 'always' },
);

// Fills each line of the grid from left to right.
local layOut(panels) = std.foldl(
  function(state, panel)
    local wraps = state.x + panel.gridPos.w > 24;
    local x = if wraps then 0 else state.x;
    local y = if wraps then state.bottom else state.y;
    {
      x: x + panel.gridPos.w,
      y: y,
      bottom: std.max(state.bottom, y + panel.gridPos.h),
      placed: state.placed + [panel { id: std.length(state.placed) + 1, gridPos+: { x: x, y: y } }],
    },
  panels,
  { x: 0, y: 0, bottom: 0, placed: [] },
).placed;

function(config, q) {
  local g = self,

  dashboard(name, description, variables, panels, annotations=[]):: {
    uid: 'inference-' + std.asciiLower(name),
    title: config.inferenceDashboardPrefix + name,
    description: description,
    tags: config.inferenceDashboardTags,
    schemaVersion: 39,
    annotations: { list: annotations },
    graphTooltip: 1,
    refresh: '30s',
    time: { from: 'now-1h', to: 'now' },
    links: [{
      type: 'dashboards',
      title: 'Inference',
      tags: config.inferenceDashboardTags,
      keepTime: true,
      includeVars: true,
      asDropdown: false,
      targetBlank: false,
      icon: '',
      tooltip: '',
    }],
    templating: { list: [{ type: 'datasource', name: 'datasource', label: 'Data source', query: 'prometheus' }] + variables },
    panels: layOut(panels),
  },

  variable(name, title, series, label):: {
    type: 'query',
    name: name,
    label: title,
    datasource: datasource,
    query: 'label_values(%s, %s)' % [series, label],
    refresh: 2,
    sort: 1,
  },

  // All also matches the series that lack the label.
  filter(name, title, series, label):: g.variable(name, title, series, label) {
    multi: true,
    includeAll: true,
    allValue: '.*',
    current: { text: 'All', value: '$__all' },
  },

  // A choice among fixed values, of which the first is the default.
  choice(name, title, values):: { type: 'custom', name: name, label: title, query: q.list(values) },

  placeVariables:: [
    (if std.member(config.inferenceScopeLabels, label) then g.variable else g.filter)(label, label, q.own('target_up'), label)
    for label in q.placeLabels
  ],

  annotation(name, color, expr, title):: { name: name, datasource: datasource, enable: true, iconColor: color, expr: expr, titleFormat: title },

  row(title):: { type: 'row', title: title, collapsed: false, panels: [], gridPos: { w: 24, h: 1 } },

  graph(title, description, unit, queries, width=8)::
    panel('timeseries', title, description, unit, queries, width, 8, function(query) { legendFormat: query.legend })
    + g.defaults({ min: 0, custom: { fillOpacity: if std.length(queries) > 1 then 0 else 8, showPoints: 'never' } })
    + { fieldConfig+: { overrides: [pastLastBound(i) for i in std.range(0, std.length(queries) - 1) if 'pastLastBound' in queries[i]] } }
    + g.whenEmpty(whyEmpty(queries))
    + { options: { legend: { showLegend: true, displayMode: 'list', placement: 'bottom', calcs: [] }, tooltip: { mode: 'multi', sort: 'desc' } } },

  // A bar for each series, for as long as it is present.
  timeline(title, description, query)::
    panel('state-timeline', title, description, 'short', [query], 24, 6, function(query) { legendFormat: query.legend })
    + g.colors([[null, 'orange']])
    + g.defaults({ color: { mode: 'thresholds' }, custom: { fillOpacity: 80, lineWidth: 0, spanNulls: false } })
    + {
      options: {
        showValue: 'never',
        mergeValues: true,
        rowHeight: 0.8,
        legend: { showLegend: false, displayMode: 'list', placement: 'bottom', calcs: [] },
        tooltip: { mode: 'single', sort: 'none' },
      },
    },

  // It takes a query, or several.
  stat(title, description, unit, query, width=4)::
    local queries = if std.isArray(query) then query else [query];
    panel('stat', title, description, unit, queries, width, 4, function(query) { legendFormat: query.legend, instant: true })
    + g.colors([[null, 'text']])
    + (if gaps(queries) == [] then {} else g.whenEmpty('not reported'))
    + {
      options: {
        reduceOptions: { calcs: ['lastNotNull'] },
        colorMode: 'value',
        graphMode: 'none',
        textMode: 'auto',
        justifyMode: 'auto',
        orientation: 'auto',
        wideLayout: true,
        showPercentChange: false,
        percentChangeColorMode: 'standard',
      },
    },

  // A column shows a label or a query: {title, label or query, and any field settings}.
  // Rows are merged on the labels that all the queries have, and sorted by the column titled sortBy.
  table(title, description, columns, sortBy, height)::
    local valued = [column for column in columns if 'query' in column];
    // Grafana numbers the values only where there are several.
    local valueField(title) = if std.length(valued) == 1 then 'Value' else 'Value #' + refId(std.find(title, [column.title for column in valued])[0]);
    local field(column) = if 'label' in column then column.label else valueField(column.title);
    local fields = std.map(field, columns);
    local sortField = [field(column) for column in columns if column.title == sortBy][0];
    panel('table', title, description, 'short', [column.query for column in valued], 24, height, function(_) { instant: true, format: 'table' })
    + g.whenEmpty('-')
    + {
      transformations: [
        { id: 'merge', options: {} },
        { id: 'sortBy', options: { sort: [{ field: sortField }] } },
        { id: 'filterFieldsByName', options: { include: { names: fields } } },
        { id: 'organize', options: { indexByName: { [fields[i]]: i for i in std.range(0, std.length(fields) - 1) } } },
      ],
      fieldConfig+: {
        overrides: [
          // With any other unit Grafana reads a label as a number, in links too: 8000 becomes 8 K.
          local text = if 'label' in column then { unit: 'string' } else {};
          local settings = { displayName: column.title, 'custom.minWidth': 80 } + text + std.get(column, 'settings', {});
          override({ id: 'byName', options: field(column) }, settings)
          for column in columns
        ],
      },
    },

  // Settings to add to a panel.
  defaults(settings):: { fieldConfig+: { defaults+: settings } },
  whenEmpty(text):: g.defaults({ noValue: text }),
  colors(from):: g.defaults({ thresholds: steps(from) }),
  // Never green: a count of 0 says nothing of what cannot be seen.
  redFromOne:: g.colors([[null, 'text'], [1, 'red']]),
  width(columns):: { gridPos+: { w: columns } },
  stacked:: g.defaults({ custom+: { fillOpacity: 40, stacking: { mode: 'normal', group: 'A' } } }),
  upToOne:: g.defaults({ max: 1 }),
  showName:: { options+: { textMode: 'name' } },

  // Settings for a panel or a column.
  hidden:: { 'custom.hidden': true },
  states:: {
    mappings: [{
      type: 'value',
      options: { '0': { text: 'down', color: 'red' }, '1': { text: 'up', color: 'green' }, '2': { text: 'asleep', color: 'blue' } },
    }],
  },
  // Links a cell to a dashboard, whose variables are filled from labels of the row.
  link(dashboard, labelByVariable)::
    local kept = ['${%s:queryparam}' % name for name in ['datasource'] + q.placeLabels];
    local filled = ['var-%s=${__data.fields.%s:percentencode}' % [name, labelByVariable[name]] for name in std.objectFields(labelByVariable)];
    {
      links: [{
        title: 'Open the %s dashboard' % dashboard,
        url: '/d/inference-%s?%s' % [dashboard, std.join('&', ['${__url_time_range}'] + kept + filled)],
      }],
    },
}
