// For each unified family, the runtimes that have no rule for it. The result is
// committed, so that the mixin also builds where it is vendored without mappings.yaml.
local mappings = std.parseYaml(importstr '../mappings.yaml');
local runtimes = [runtime for runtime in mappings.runtimes if !std.get(runtime, 'addon', false)];

{
  [family]: [runtime.name for runtime in runtimes if !(family in runtime.metrics)]
  for family in std.objectFields(mappings.metrics)
}
