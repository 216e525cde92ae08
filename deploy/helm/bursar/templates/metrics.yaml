{{- if .Values.metrics.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "bursar.metadata" (list . "metrics" "-metrics") | nindent 2 }}
spec:
  clusterIP: None
  # Pods are unready while Redis is away, which is when their metrics matter most.
  publishNotReadyAddresses: true
  selector:
    {{- include "bursar.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
{{- end }}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
{{- if not $.Values.metrics.enabled }}
  {{- fail "metrics.serviceMonitor.enabled needs metrics.enabled" }}
{{- end }}
{{- $metadata := include "bursar.metadata" (list $ "metrics" "") | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge $metadata (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "bursar.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
