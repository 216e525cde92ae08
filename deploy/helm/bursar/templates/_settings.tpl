{{/* The settings file: the user's part, and the part that must agree with the manifests. */}}
{{- define "bursar.settings" -}}
{{- include "bursar.checkRedis" . }}
{{- include "bursar.checkSecrets" . }}
{{- include "bursar.checkCap" . }}
{{- include "bursar.checkTurns" . }}
{{- $name := include "bursar.fullname" . }}
{{- $settings := deepCopy .Values.settings }}
{{- $owned := dict "listen" "service.port" "metricslisten" "metrics.enabled" "draintimeout" "drain.timeoutSeconds" "auth" "auth.existingSecret or auth.enabled" }}
{{- range $key := keys $settings }}
  {{- with get $owned (include "bursar.plainKey" $key) }}
    {{- fail (printf "settings.%s is set by the chart; use the value %s" $key .) }}
  {{- end }}
{{- end }}
{{- $_ := set $settings "listen" ":8080" }}
{{- $_ = set $settings "drainTimeout" (printf "%ds" (int .Values.drain.timeoutSeconds)) }}
{{- if .Values.metrics.enabled }}
  {{- $_ = set $settings "metricsListen" ":9090" }}
{{- end }}
{{- if .Values.redis.bundled }}
  {{- $_ = set $settings "redis" (set ($settings.redis | default dict) "url" (printf "redis://%s-redis:6379/0" $name)) }}
{{- end }}
{{- if not .Values.auth.enabled }}
  {{- /* Without keys, only a list of hosts keeps out a web page that rebinds its name to a forwarded port. */}}
  {{- $qualified := printf "%s.%s" $name .Release.Namespace }}
  {{- $hosts := list $name $qualified (print $qualified ".svc") (print $qualified ".svc.cluster.local") }}
  {{- $http := $settings.http | default dict }}
  {{- $hosts = concat $hosts .Values.ingress.hosts ($http.allowedHosts | default list) }}
  {{- $_ = set $settings "http" (set $http "allowedHosts" $hosts) }}
  {{- $_ = set $settings "auth" (dict "disabled" true) }}
{{- end }}
{{- toYaml $settings }}
{{- end }}

{{/* Bursar takes apiKey, api_key and api-key alike. */}}
{{- define "bursar.plainKey" -}}
{{ lower . | replace "_" "" | replace "-" "" }}
{{- end }}

{{/* Even one replica is two during an upgrade, and each embedded Redis would grant the whole budget. */}}
{{- define "bursar.checkRedis" -}}
{{- $redis := .Values.settings.redis | default dict }}
{{- $external := or $redis.url $redis.cluster $redis.sentinel }}
{{- if and .Values.redis.bundled $external }}
  {{- fail "settings.redis names an external Redis; set redis.bundled=false to use it" }}
{{- else if not (or .Values.redis.bundled $external) }}
  {{- fail "redis.bundled is false, so settings.redis needs a url, cluster or sentinel: on the embedded Redis each pod would have a budget of its own" }}
{{- end }}
{{- end }}

{{/* Refuses a secret that is written out, which anyone who may read ConfigMaps would see. */}}
{{- define "bursar.checkSecrets" -}}
{{- $settings := .Values.settings }}
{{- $redis := $settings.redis | default dict }}
{{- $secrets := dict "redis.password" $redis.password "redis.sentinel.password" ($redis.sentinel).password "alerts.secret" ($settings.alerts).secret }}
{{- $_ := set $secrets "redis.url" (regexFind "://[^/@]*:[^/]+@" ($redis.url | default "")) }}
{{- range $name, $provider := $settings.providers }}
  {{- range $key, $value := $provider }}
    {{- if eq (include "bursar.plainKey" $key) "apikey" }}
      {{- $_ = set $secrets (printf "providers.%s.%s" $name $key) $value }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $name, $tenant := $settings.tenants }}
  {{- $keys := get ($tenant | default dict) "keys" | default list }}
  {{- if not (kindIs "slice" $keys) }}{{ $keys = list $keys }}{{ end }}
  {{- range $i, $key := $keys }}
    {{- if kindIs "map" $key }}{{ $key = $key.key }}{{ end }}
    {{- $_ = set $secrets (printf "tenants.%s.keys[%d]" $name $i) $key }}
  {{- end }}
{{- end }}
{{- range $path, $secret := $secrets }}
  {{- if and $secret (not (contains "${" (toString $secret))) }}
    {{- fail (printf "settings.%s would put a secret in a ConfigMap; write ${NAME} and supply NAME through env or envFrom" $path) }}
  {{- end }}
{{- end }}
{{- end }}
