// What an alert is about: how its description names it, and which dashboard shows it with which variables.
{
  local engine = { dashboard: 'instance', variables: { target: 'model_instance_name', job: 'job', instance: 'instance' } },

  target: engine { text: '{{ $labels.model_instance_name }} (exporter {{ $labels.instance }})' },
  shard: engine { text: '{{ with $labels.engine }}Shard {{ . }} of {{ end }}' + $.target.text },
  model: {
    text: '{{ or $labels.model_name "an unnamed model" }}'
          + '{{ with $labels.engine_role }} ({{ . }}){{ end }}'
          + '{{ with $labels.runtime }} on {{ . }}{{ end }}'
          + '{{ with $labels.namespace }} in {{ . }}{{ end }}',
    dashboard: 'model',
    variables: { model: 'model_name' },
  },
  // The Model dashboard has little to show of a model that is down, and nothing of one with no name.
  unreachableModel: self.model { dashboard: 'fleet' },
  exporter: { text: 'Exporter {{ $labels.instance }}', dashboard: 'exporter', variables: { exporter: 'instance' } },
}
