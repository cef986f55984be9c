{{/* A template that concerns one component takes (list $ "component"). */}}

{{/* The trust table: each service, and the services it calls. */}}
{{- define "leasehold.calls" -}}
gateway: [oauth, keyvault, docs, todo]
oauth: [keyvault]
docs: [keyvault]
todo: [keyvault]
keyvault: []
{{- end }}

{{- define "leasehold.name" -}}
{{- $release := (first .).Release.Name -}}
{{- $prefix := contains "leasehold" $release | ternary $release (print $release "-leasehold") -}}
{{ $prefix | trunc 40 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "leasehold.release" -}}
app.kubernetes.io/name: leasehold
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "leasehold.selector" -}}
{{ include "leasehold.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "leasehold.metadata" -}}
name: {{ include "leasehold.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "leasehold.selector" . | nindent 2 }}
{{- end }}

{{- define "leasehold.secret" -}}
{{ .Values.existingSecret | default (include "leasehold.name" (list . "secrets")) }}
{{- end }}

{{- define "leasehold.certificateSecret" -}}
{{- $ := first . -}}
{{- if eq $.Values.certificates.mode "existing" -}}
{{ get $.Values.certificates.existing (last .) | required (print "certificates.existing." (last .) " must name a Secret") }}
{{- else -}}
{{ include "leasehold.name" . }}-tls
{{- end -}}
{{- end }}

{{- define "leasehold.publicHost" -}}
{{ (urlParse .Values.publicUrl).hostname }}
{{- end }}

{{/* A stateless service's name resolves to all its pods; each keyvault is named on its own. */}}
{{- define "leasehold.hosts" -}}
{{- $ := first . -}}
{{- $name := include "leasehold.name" . -}}
{{- $host := printf "%s.%s.svc:7484" $name $.Release.Namespace -}}
{{- if eq (last .) "keyvault" -}}
{{- range $replica := until (max 1 $.Values.keyvault.replicas | int) }}{{ if $replica }},{{ end }}{{ $name }}-{{ $replica }}.{{ $host }}{{ end -}}
{{- else -}}
{{ $host }}
{{- end -}}
{{- end }}
