{{- $url := printf "http://%s:%d" (include "bursar.fullname" .) (int .Values.service.port) }}
{{- /* Reading the budget proves the key and Redis, and costs nothing. */}}
{{- $checks := dict "budget" (list "budget") }}
{{- if .Values.test.chat }}
  {{- $_ := set $checks "chat" (list "chat" "Say hello.") }}
{{- end }}
{{- range $name, $command := $checks }}
{{- with $ }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "bursar.metadata" (list . "test" (print "-test-" $name)) | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "bursar.podDefaults" . | nindent 2 }}
  restartPolicy: Never
  securityContext: {{ toJson .Values.podSecurityContext }}
  nodeSelector: {{ toJson .Values.nodeSelector }}
  tolerations: {{ toJson .Values.tolerations }}
  containers:
    - name: {{ $name }}
      {{- include "bursar.image" (list .Values.image .Chart.AppVersion) | nindent 6 }}
      {{- $args := concat $command (list "--url" $url) }}
      {{- if .Values.auth.enabled }}
      env:
        - name: BURSAR_KEY
          {{- include "bursar.fromSecret" (list . .Values.auth) | nindent 10 }}
      {{- end }}
      args: {{ toJson $args }}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      securityContext: {{ toJson .Values.securityContext }}
{{- end }}
{{- end }}
