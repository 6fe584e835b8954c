// How a description names what an alert is about.
{
  target: '{{ $labels.model_instance_name }} (exporter {{ $labels.instance }})',
  shard: '{{ with $labels.engine }}Shard {{ . }} of {{ end }}' + self.target,
  model: '{{ or $labels.model_name "an unnamed model" }}{{ with $labels.engine_role }} ({{ . }}){{ end }}{{ with $labels.runtime }} on {{ . }}{{ end }}',
}
