// For each unified family, the runtimes that have no rule for it. The result is
// committed, so that the mixin also builds where it is vendored without mappings.yaml.
local mappings = std.parseYaml(importstr '../mappings.yaml');
local runtimes = [runtime for runtime in mappings.runtimes if !std.get(runtime, 'addon', false)];

local isEstimated(family) = std.member(['capacity_usage_ratio', 'capacity_usage_1m_ratio', 'unloaded_time_per_token_seconds'], family);
local canEstimate(runtime) =
  local has(family) = family in runtime.metrics;
  has('num_requests_running') && (has('inter_token_latency_seconds') || has('decode_time_seconds'))
  && !('withheld' in std.get(runtime, 'capacity', {}));

{
  [family]: [runtime.name for runtime in runtimes if !(if isEstimated(family) then canEstimate(runtime) else family in runtime.metrics)]
  for family in std.objectFields(mappings.metrics)
}
