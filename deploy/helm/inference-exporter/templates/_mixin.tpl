{{/* generated/ has the mixin with a placeholder for each setting; see mixin/chart.jsonnet. These templates fill them in. */}}

{{/* Every setting of the mixin, as JSON. Numbers are text, as they are in the defaults and after --set. */}}
{{- define "inference-exporter.mixinSettings" -}}
{{- $settings := .Files.Get "generated/defaults.json" | fromJson -}}
{{- range $name, $value := .Values.mixin -}}
  {{- $default := get $settings $name -}}
  {{- if kindIs "invalid" $value -}}
    {{- $value = $default -}}
  {{- else if or (kindIs "float64" $value) (kindIs "int64" $value) -}}
    {{- $value = toJson $value -}}
  {{- end -}}
  {{- if eq $name "inferenceMetricPrefix" -}}
    {{- fail "mixin.inferenceMetricPrefix would not change the exporter's prefix. Set metricPrefix instead." -}}
  {{- else if not (hasKey $settings $name) -}}
    {{- fail (printf "mixin.%s is not a setting that the chart can change. mixin/config.libsonnet lists the settings, and says which need Jsonnet." $name) -}}
  {{- end -}}
  {{- include "inference-exporter.checkSetting" (list $name $value $default) -}}
  {{- $_ := set $settings $name $value -}}
{{- end -}}
{{- if kindIs "string" .Values.metricPrefix }}{{ $_ := set $settings "inferenceMetricPrefix" .Values.metricPrefix }}{{ end -}}
{{- toJson $settings -}}
{{- end -}}

{{/* Refuses a setting that does not have the form of its default. One bad query would make the Operator drop every rule. */}}
{{- define "inference-exporter.checkSetting" -}}
{{- $name := index . 0 }}{{ $value := index . 1 }}{{ $default := index . 2 -}}
{{- $forms := dict "a number" "^[0-9]+(\\.[0-9]+)?(e-?[0-9]+)?$" "a duration" "^([0-9]+w)?([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$" -}}
{{- if ne (kindOf $value) (kindOf $default) -}}
  {{- fail (printf "mixin.%s must have the form of its default, %s." $name (toJson $default)) -}}
{{- else if kindIs "string" $default -}}
  {{- range $form, $pattern := $forms -}}
    {{- if and $default (regexMatch $pattern $default) (not (and $value (regexMatch $pattern $value))) -}}
      {{- fail (printf "mixin.%s must be %s, such as %s, and not %q." $name $form $default $value) -}}
    {{- end -}}
  {{- end -}}
  {{- /* No query can look back over no time, or divide by 0. */ -}}
  {{- if or (regexMatch "^(0+[wdhms])+$" $value) (and (eq $name "inferenceTargetUsage") (eq (float64 $value) 0.0)) -}}
    {{- fail (printf "mixin.%s must be more than 0." $name) -}}
  {{- end -}}
  {{- if and (hasPrefix "0." $default) (gt (float64 $value) 1.0) (ne $name "inferencePreemptionRatio") -}}
    {{- fail (printf "mixin.%s is a share from 0 to 1, such as %s, and not a percentage." $name $default) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Replaces the placeholders in a JSON text. It takes the settings and the text. */}}
{{- define "inference-exporter.fillIn" -}}
{{- $text := index . 1 -}}
{{- range $name, $value := index . 0 -}}
  {{- if kindIs "slice" $value -}}
    {{- $value = join (ternary "|" ", " (eq $name "inferenceGPUFaultXids")) $value -}}
  {{- end -}}
  {{- if kindIs "string" $value -}}
    {{- $text = replace (printf "@@%s@@" $name) (toJson $value | trimPrefix "\"" | trimSuffix "\"") $text -}}
  {{- end -}}
{{- end -}}
{{- $text -}}
{{- end -}}

{{/* The groups of alerts, as JSON, with the user's changes. This does what mixin/alerts/alerts.libsonnet does, and a test compares the two. */}}
{{- define "inference-exporter.alertGroups" -}}
{{- $settings := include "inference-exporter.mixinSettings" . | fromJson -}}
{{- $_ := set $settings "inferenceGrafanaURL" (trimSuffix "/" $settings.inferenceGrafanaURL) -}}
{{- $unknown := $settings.inferenceAlerts -}}
{{- $identifying := .Files.Get "generated/identifying-labels.json" | fromJsonArray -}}
{{- $groups := list -}}
{{- range $group := (include "inference-exporter.fillIn" (list $settings (.Files.Get "generated/alerts.yml" | fromYaml | toJson)) | fromJson).groups -}}
  {{- $rules := list -}}
  {{- range $rule := $group.rules -}}
    {{- $changes := get $settings.inferenceAlerts $rule.alert | default dict -}}
    {{- $unknown = omit $unknown $rule.alert -}}
    {{- $_ := set $rule "for" ($changes.for | default $rule.for) -}}
    {{- $_ := mergeOverwrite $rule.labels $settings.inferenceAlertLabels ($changes.labels | default dict) -}}
    {{- range $identifying -}}
      {{- if hasKey $rule.labels . -}}
        {{- fail (printf "mixin: the label %s tells alerts apart, so setting it would merge them and make their rules fail. Add it with Prometheus's external_labels or alert_relabel_configs." .) -}}
      {{- end -}}
    {{- end -}}
    {{- $_ := set $rule.annotations "description" (replace "@@for@@" $rule.for $rule.annotations.description) -}}
    {{- $_ := set $rule.annotations "runbook_url" (replace "%s" (lower $rule.alert) $rule.annotations.runbook_url) -}}
    {{- if not $settings.inferenceRunbookURLPattern }}{{ $_ := unset $rule.annotations "runbook_url" }}{{ end -}}
    {{- if not $settings.inferenceGrafanaURL }}{{ $_ := unset $rule.annotations "dashboard_url" }}{{ end -}}
    {{- if dig "enabled" true $changes }}{{ $rules = append $rules $rule }}{{ end -}}
  {{- end -}}
  {{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end -}}
{{- end -}}
{{- range $name, $_ := $unknown -}}
  {{- fail (printf "mixin.inferenceAlerts: there is no alert named %s. mixin/runbook.md lists the alerts." $name) -}}
{{- end -}}
{{- toJson $groups -}}
{{- end -}}
