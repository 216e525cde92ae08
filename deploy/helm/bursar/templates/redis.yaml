{{- with .Values.redis }}
{{- if .bundled }}
{{- $selector := include "bursar.selector" (list $ "redis") }}
apiVersion: v1
kind: Service
metadata:
  {{- include "bursar.metadata" (list $ "redis" "-redis") | nindent 2 }}
spec:
  # Not headless: a fixed address leaves no stale or negative DNS answer when the pod is replaced.
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "bursar.metadata" (list $ "redis" "-redis") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "bursar.fullname" $ }}-redis
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      # No version among these labels, or every new chart would restart Redis.
      labels:
        {{- $selector | nindent 8 }}
    spec:
      {{- include "bursar.podDefaults" $ | nindent 6 }}
      securityContext: {{ toJson .podSecurityContext }}
      containers:
        - name: redis
          {{- include "bursar.image" (list .image "latest") | nindent 10 }}
          command: [redis-server]
          args: [
            --dir, /data, --save, "", --appendonly, "yes", --appendfsync, {{ quote .appendfsync }},
            --maxmemory, {{ quote .maxmemory }}, --maxmemory-policy, noeviction, --requirepass, $(REDISCLI_AUTH)]
          env:
            # Under this name redis-cli logs in by itself, in the probe and under `kubectl exec`.
            - name: REDISCLI_AUTH
              {{- include "bursar.fromSecret" (list $ .) | nindent 14 }}
          ports:
            - {name: redis, containerPort: 6379}
          # The port is open while a long log is replayed, and PING fails until that is done.
          livenessProbe:
            tcpSocket: {port: redis}
            timeoutSeconds: 5
          readinessProbe:
            exec: {command: [redis-cli, -e, ping]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .resources }}
          securityContext: {{ toJson $.Values.securityContext }}
          volumeMounts:
            - {name: data, mountPath: /data}
      {{- range $field, $value := pick . "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
  {{- if .persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .persistence.size }}}
  {{- else }}
      volumes:
        - {name: data, emptyDir: {}}
  {{- end }}
{{- end }}
{{- end }}
