{{- $keys := list }}
{{- if and .Values.auth.enabled (not .Values.auth.existingSecret) }}
  {{- $keys = append $keys .Values.auth.secretKey }}
{{- end }}
{{- if and .Values.redis.bundled (not .Values.redis.existingSecret) }}
  {{- $keys = append $keys .Values.redis.secretKey }}
{{- end }}
{{- if $keys }}
{{- /* An upgrade keeps what the cluster already has. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "bursar.fullname" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "bursar.metadata" (list . "server" "") | nindent 2 }}
type: Opaque
data:
  {{- range $keys }}
  {{ quote . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
