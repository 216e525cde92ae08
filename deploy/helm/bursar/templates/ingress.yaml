{{- with .Values.ingress }}
{{- if .enabled }}
{{- if not .hosts }}
  {{- fail "ingress.enabled needs at least one name in ingress.hosts" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "bursar.metadata" (list $ "server" "") | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {secretName: {{ quote .tlsSecret }}, hosts: {{ toJson .hosts }}}
  {{- end }}
  rules:
    {{- range .hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "bursar.fullname" $ }}
                port: {name: http}
    {{- end }}
{{- end }}
{{- end }}
