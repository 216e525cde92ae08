{{- define "bursar.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* 46 leaves room for "-redis" within the 52 characters of a StatefulSet's name. */}}
{{- define "bursar.fullname" -}}
{{- $name := include "bursar.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 46 | trimSuffix "-" }}
{{- end }}

{{/* These three take (list $ COMPONENT), and metadata a suffix for the name as well. */}}
{{- define "bursar.selector" -}}
{{- $root := first . -}}
app.kubernetes.io/name: {{ include "bursar.name" $root | quote }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "bursar.labels" -}}
{{- $root := first . -}}
{{ include "bursar.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "bursar.metadata" -}}
{{- $root := first . -}}
name: {{ include "bursar.fullname" $root }}{{ index . 2 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "bursar.labels" . | nindent 2 }}
{{- end }}

{{/* Takes (list IMAGE DEFAULT_TAG). */}}
{{- define "bursar.image" -}}
{{- $image := first . }}
{{- $tag := $image.tag | default (last .) }}
{{- /* Helm reads a tag of digits as a float. */}}
{{- $tag = kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- $version := empty $image.digest | ternary (print ":" $tag) (print "@" $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* What every pod of the chart has. */}}
{{- define "bursar.podDefaults" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* A variable's source, given (list $ .Values.auth) or (list $ .Values.redis). */}}
{{- define "bursar.fromSecret" -}}
{{- $owner := last . -}}
valueFrom:
  secretKeyRef:
    name: {{ $owner.existingSecret | default (include "bursar.fullname" (first .)) | quote }}
    key: {{ $owner.secretKey | quote }}
{{- end }}
