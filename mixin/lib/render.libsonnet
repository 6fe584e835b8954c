// Turns a mixin into files for `jsonnet -S -m DIRECTORY`.
local yaml(groups) =
  '# Generated from the Jsonnet in mixin/. Do not edit.\n' + std.manifestYamlDoc(groups, quote_keys=false);

// A panel or variable to a line: short, and a diff still shows which one changed.
local json(dashboard) =
  local lines(items) = '[\n    %s\n  ]' % std.join(',\n    ', std.map(std.manifestJsonMinified, items));
  local value(key) =
    if key == 'panels' then lines(dashboard.panels)
    else if key == 'templating' then '{"list": %s}' % lines(dashboard.templating.list)
    else std.manifestJsonMinified(dashboard[key]);
  '{\n%s\n}' % std.join(',\n', ['  "%s": %s' % [key, value(key)] for key in std.objectFields(dashboard)]);

function(mixin) {
  'alerts.yml': yaml(mixin.prometheusAlerts),
  'rules.yml': yaml(mixin.prometheusRules),
} + {
  ['dashboards/' + name]: json(mixin.grafanaDashboards[name])
  for name in std.objectFields(mixin.grafanaDashboards)
}
