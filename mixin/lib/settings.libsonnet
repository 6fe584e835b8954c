// The settings, with each number as text. Jsonnet's own %s would print 0.99 as 0.98999999999999999.
//
// The mixin only ever pastes these into its queries and texts, and computes with none of them.
// That is what lets the Helm chart, which cannot run Jsonnet, fill them in too: see chart.jsonnet.
local text(value) = if !std.isNumber(value) then value else if std.floor(value) == value then '%d' % value else '%g' % value;

function(config) config + { [name]: text(config[name]) for name in std.objectFields(config) if std.startsWith(name, 'inference') }
