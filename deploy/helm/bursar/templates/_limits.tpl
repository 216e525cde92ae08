{{/* Helm deletes a value that is left empty, and the chart's default with it, so Bursar never sees the slip. */}}
{{- define "bursar.checkCap" -}}
{{- $budget := include "bursar.plainMap" .Values.settings.budget | fromJson }}
{{- $total := include "bursar.plainMap" $budget.total | fromJson }}
{{- $modes := include "bursar.plainMap" $budget.modes | fromJson }}
{{- $enabled := not (has (lower (toString $budget.enabled)) (list "false" "no" "off" "0")) }}
{{- $capped := false }}
{{- range $type := list "costperday" "costpermonth" }}
  {{- $mode := get $modes $type | default $budget.enforcementmode | toString | include "bursar.plainKey" }}
  {{- range $limits := list $budget $total }}
    {{- $limit := get $limits (printf "max%susd" $type) | toString | trim }}
    {{- if and $enabled (eq $mode "hardcap") $limit }}{{ $capped = true }}{{ end }}
  {{- end }}
{{- end }}
{{- range .Values.env }}
  {{- if eq (toString .name) "BURSAR_DAILY_CAP" }}{{ $capped = true }}{{ end }}
{{- end }}
{{- if not (or $capped .Values.allowUncappedSpend) }}
  {{- fail "settings.budget has no hard cost cap (an empty value or heading deletes the chart's own): give it enforcementMode: hard_cap and maxCostPerDayUsd or maxCostPerMonthUsd, or set allowUncappedSpend=true" }}
{{- end }}
{{- end }}

{{- define "bursar.checkTurns" -}}
{{- if not (hasKey (include "bursar.plainMap" .Values.settings.http | fromJson) "maxturnsinflight") }}
  {{- fail "settings.http.maxTurnsInFlight is missing (an empty value or heading deletes the chart's own): set it to what the memory limit holds" }}
{{- end }}
{{- end }}

{{/* A section as JSON, with plain keys and without its nulls. */}}
{{- define "bursar.plainMap" -}}
{{- $plain := dict }}
{{- if kindIs "map" . }}
  {{- range $key, $value := . }}
    {{- if not (kindIs "invalid" $value) }}{{ $_ := set $plain (include "bursar.plainKey" $key) $value }}{{ end }}
  {{- end }}
{{- end }}
{{- toJson $plain }}
{{- end }}
