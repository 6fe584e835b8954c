// The shipped alerts with addresses for their links, so that the tests here cover the links too. `make test` renders it.
local mixin = (import '../mixin.libsonnet') + {
  _config+:: { inferenceGrafanaURL: 'https://grafana.example.com/', inferenceRunbookURLPattern: 'https://wiki.example.com/runbook#%s' },
};

mixin.prometheusAlerts
