// The mixin for the Helm chart, which cannot run Jsonnet. Each setting is a placeholder such as @@inferenceStalledFor@@,
// which the chart's _mixin.tpl replaces with the user's value, or with the default from defaults.json.
local render = import 'lib/render.libsonnet';
local mixin = import 'mixin.libsonnet';

// These change the shape of the rules or the dashboards, so they keep their defaults.
local fixed = ['inferenceAlignedBuckets', 'inferenceDashboardTags', 'inferenceDeploymentLabels', 'inferenceScopeLabels'];
local defaults = { [name]: mixin._config[name] for name in std.objectFields(mixin._config) if !std.member(fixed, name) };

local placeholder(name) = '@@%s@@' % name;
local open = mixin {
  _config+:: {
    [name]: if std.isArray(defaults[name]) then [placeholder(name)] else placeholder(name)
    for name in std.objectFields(defaults)
    // The chart applies the labels and the changes to single alerts itself.
    if !std.isObject(defaults[name])
  },
};

// A description may repeat its alert's wait, which the user can change for that alert alone.
local waits = { [rule.alert]: rule['for'] for group in open.prometheusAlerts.groups for rule in group.rules };
local withOpenWaits = open { _config+:: { inferenceAlerts: { [name]: { 'for': placeholder('for') } for name in std.objectFields(waits) } } };
local alerts = {
  groups: [group { rules: [rule { 'for': waits[rule.alert] } for rule in group.rules] } for group in withOpenWaits.prometheusAlerts.groups],
};

render(open { prometheusAlerts:: alerts }) + {
  'identifying-labels.json': std.manifestJsonMinified((import 'lib/promql.libsonnet')(mixin._config).identifyingLabels),
  'defaults.json': std.manifestJsonEx((import 'lib/settings.libsonnet')(defaults), '  '),
}
