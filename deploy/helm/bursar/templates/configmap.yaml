apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bursar.metadata" (list . "server" "") | nindent 2 }}
data:
  bursar.yaml: |
    {{- include "bursar.settings" . | nindent 4 }}
