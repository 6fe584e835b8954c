{{- /* This file makes no object. It refuses values that would install, and then not work or count requests twice. */ -}}
{{- $config := include "inference-exporter.config" . | fromJson -}}
{{- $settings := include "inference-exporter.mixinSettings" . | fromJson -}}
{{- /* With the spaces around it, a flag is found whether its value follows a = or is the next argument. */ -}}
{{- $flags := printf " %s " (join " " .Values.extraArgs) -}}
{{- $node := ($config.kubernetes).node | default "" -}}

{{- if not (and .Values.image.repository .Values.image.tag) -}}
  {{- fail "Set image.repository and image.tag. No image is published, so build one with `docker build` and push it to your registry." -}}
{{- end -}}

{{- if and (not (dig "create" true (.Values.serviceAccount | default dict))) (not .Values.serviceAccount.name) -}}
  {{- fail "serviceAccount.create is false, so set serviceAccount.name to the account that the exporter should use." -}}
{{- end -}}

{{- if eq (include "inference-exporter.kind" .) "DaemonSet" -}}
  {{- $addresses := list -}}
  {{- range $index, $target := $config.targets -}}
    {{- $addresses = append $addresses (list (printf "config.targets[%d]" $index) $target.url "\\$\\{(HOST_IP|NODE_NAME)\\}") -}}
  {{- end -}}
  {{- range regexFindAll " --target[= ][^ ]+" $flags -1 -}}
    {{- $addresses = append $addresses (list "A --target in extraArgs" (regexReplaceAll "^ --target[= ]([^=/:?]+=)?" . "") "\\$\\((HOST_IP|NODE_NAME)\\)") -}}
  {{- end -}}
  {{- /* The exporter fills in ${NAME} in its config, and Kubernetes fills in $(NAME) in arguments. The message leaves out the address, which may hold a password. */ -}}
  {{- range $addresses -}}
    {{- $ownNode := printf "^(?i:unix:)|^((?i:localhost)|127(\\.[0-9]+){3}|0\\.0\\.0\\.0|\\[::1?\\]|\\[?%s\\]?)([:/?]|$)" (last .) -}}
    {{- if not (regexMatch $ownNode (regexReplaceAll "(?i)^(https?://)?([^/]*@)?" (index . 1 | trim) "")) -}}
      {{- fail (printf "%s is not on the exporter's own node. Every node's exporter would scrape it, so its requests would count once for each node. Set kind: Deployment to run a single exporter. For an engine on every node, use ${HOST_IP}:PORT in config.targets." (first .)) -}}
    {{- end -}}
  {{- end -}}
  {{- if and $config.kubernetes (ne $node "${NODE_NAME}") -}}
    {{- fail "config.kubernetes.node must be ${NODE_NAME} in a DaemonSet. Otherwise every node's exporter would scrape the same pods, and their requests would count once for each node." -}}
  {{- end -}}
  {{- range $pattern := ($config.file_sd).files -}}
    {{- range $mount := $.Values.extraVolumeMounts -}}
      {{- range $volume := $.Values.extraVolumes -}}
        {{- if and (eq $volume.name $mount.name) (hasPrefix (printf "%s/" (clean $mount.mountPath)) (printf "%s/" $pattern)) (not (hasKey $volume "hostPath")) (not (hasKey $volume "emptyDir")) -}}
          {{- fail (printf "config.file_sd reads the volume %s, which is the same on every node, so its engines' requests would count once for each node. Set kind: Deployment to run a single exporter, or use a hostPath." $volume.name) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if not (has (((.Values.updateStrategy).rollingUpdate).maxSurge | default 0 | toString) (list "0" "0%")) -}}
    {{- fail "updateStrategy.rollingUpdate.maxSurge would run two exporters on one node, which would both write the same series. Use maxUnavailable." -}}
  {{- end -}}
{{- else -}}
  {{- if contains "${NODE_NAME}" $node -}}
    {{- fail "A Deployment would find only the pods of the node that it happens to run on. Set config.kubernetes.node to \"\" for the whole cluster's pods, or remove your changes to config.kubernetes for none." -}}
  {{- end -}}
  {{- if regexMatch "\\$.(HOST_IP|NODE_NAME)" (print (toJson (pick $config "gpus" "targets")) $flags) -}}
    {{- fail "A Deployment would read the GPUs or engines of whichever node it happens to run on. Give their own addresses in place of HOST_IP and NODE_NAME." -}}
  {{- end -}}
  {{- if not (or (omit $config "version" "labels" "scrape" "objectives") (regexMatch " --(target|discover|gpus.url|gpustack.url)[= ]" $flags)) -}}
    {{- fail "This Deployment would scrape nothing. List your engines in config.targets." -}}
  {{- end -}}
{{- end -}}

{{- $shipsMixin := or .Values.prometheusRule.enabled .Values.dashboards.enabled -}}
{{- if and (regexMatch " --metrics.prefix[= ]" $flags) (or $shipsMixin (ne $settings.inferenceMetricPrefix "gpustack:")) -}}
  {{- fail "--metrics.prefix in extraArgs would leave the rules and dashboards on the old names. Set metricPrefix instead." -}}
{{- end -}}
{{- if and (contains " --no-metrics.align-buckets " $flags) $shipsMixin -}}
  {{- fail "The chart's rules and dashboards need aligned buckets. Remove --no-metrics.align-buckets from extraArgs, or render the mixin yourself with inferenceAlignedBuckets: false." -}}
{{- end -}}

{{- define "inference-exporter.milliseconds" -}}
{{- $total := 0 -}}
{{- range regexFindAll "[0-9]+[a-z]+" . -1 -}}
  {{- $unit := get (dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 "d" 86400000 "w" 604800000) (regexFind "[a-z]+" .) -}}
  {{- $total = add $total (mul (atoi (regexFind "[0-9]+" .)) $unit) -}}
{{- end -}}
{{- $total -}}
{{- end -}}

{{- with .Values.podMonitor }}{{ if .enabled -}}
  {{- $interval := include "inference-exporter.milliseconds" (.interval | default "") | atoi -}}
  {{- if or (lt $interval 1000) (gt $interval 60000) -}}
    {{- fail (printf "podMonitor.interval is %q, and must be from 1s to 1m. With fewer scrapes, the alerts on hangs and failures could not fire." (.interval | default "")) -}}
  {{- end -}}
  {{- if gt (mul 3 $interval) (include "inference-exporter.milliseconds" $settings.inferenceFlatWindow | atoi) -}}
    {{- fail (printf "mixin.inferenceFlatWindow is %s, and must hold three scrapes, but podMonitor.interval is %s. Lower the interval or raise the window." $settings.inferenceFlatWindow .interval) -}}
  {{- end -}}
  {{- if gt (include "inference-exporter.milliseconds" (.scrapeTimeout | default "") | atoi) $interval -}}
    {{- fail (printf "podMonitor.scrapeTimeout is longer than podMonitor.interval, %s, so the Operator would ignore the PodMonitor." .interval) -}}
  {{- end -}}
{{- end }}{{ end -}}
