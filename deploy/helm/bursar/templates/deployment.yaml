{{- $server := list . "server" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "bursar.metadata" (list . "server" "") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.replicaCount }}
  {{- end }}
  # No old pod stops before a new one is ready, so settings that Bursar refuses stop only the upgrade.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "bursar.selector" $server | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "bursar.labels" $server | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/settings: {{ include "bursar.settings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "bursar.podDefaults" . | nindent 6 }}
      # The pause, the drain, 15 seconds of last writes, and a margin.
      terminationGracePeriodSeconds: {{ add .Values.drain.pauseSeconds .Values.drain.timeoutSeconds 20 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: bursar
          {{- include "bursar.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args: [serve, --config, /etc/bursar/settings/bursar.yaml]
          env:
            # Replaces the image's IPv4 address, to serve IPv6 clusters too.
            - {name: BURSAR_LISTEN, value: ":8080"}
            {{- if .Values.auth.enabled }}
            - name: BURSAR_ADMIN_KEY
              {{- include "bursar.fromSecret" (list . .Values.auth) | nindent 14 }}
            {{- end }}
            {{- if or .Values.redis.bundled .Values.redis.existingSecret }}
            - name: BURSAR_REDIS_PASSWORD
              {{- include "bursar.fromSecret" (list . .Values.redis) | nindent 14 }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 9090}
            {{- end }}
          {{- if .Values.drain.pauseSeconds }}
          # After SIGTERM new turns are refused at once, so traffic must have moved before it.
          lifecycle:
            preStop:
              sleep: {seconds: {{ int .Values.drain.pauseSeconds }}}
          {{- end }}
          {{- pick .Values "startupProbe" "livenessProbe" "readinessProbe" "resources" "securityContext" | toYaml | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: settings, mountPath: /etc/bursar/settings, readOnly: true}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: settings
          configMap:
            name: {{ include "bursar.fullname" . }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $own := dict "labelSelector" (dict "matchLabels" (include "bursar.selector" $server | fromYaml)) }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ hasKey . "labelSelector" | ternary . (merge (dict) . $own) | toJson }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
