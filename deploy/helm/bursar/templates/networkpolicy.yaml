{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $server := include "bursar.selector" (list $ "server") | fromYaml | toJson }}
{{- $redis := include "bursar.selector" (list $ "redis") | fromYaml | toJson }}
{{- $test := include "bursar.selector" (list $ "test") | fromYaml | toJson }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "bursar.metadata" (list $ "server" "") | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ $server }}}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector: {matchLabels: {{ $test }}}
        {{- with .from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- /* A rule with no peers would allow everyone. */}}
    {{- if and $.Values.metrics.enabled .metricsFrom }}
    - ports: [{port: metrics}]
      from: {{ toJson .metricsFrom }}
    {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if $.Values.redis.bundled }}
    - ports: [{port: 6379}]
      to:
        - podSelector: {matchLabels: {{ $redis }}}
    {{- end }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if $.Values.redis.bundled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "bursar.metadata" (list $ "redis" "-redis") | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ $redis }}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: redis}]
      from:
        - podSelector: {matchLabels: {{ $server }}}
{{- end }}
{{- end }}
{{- end }}
