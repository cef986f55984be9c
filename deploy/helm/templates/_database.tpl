{{/* Where Postgres is, in each mode. */}}
{{- define "leasehold.database" -}}
{{- $name := include "leasehold.name" (list . "postgres") -}}
{{- $postgres := .Values.postgres -}}
{{- if eq $postgres.mode "external" -}}
{{- $_ := required "postgres.external.host is required" $postgres.external.host -}}
{{- $_ := required "postgres.external.adminSecret is required" $postgres.external.adminSecret -}}
{{ toYaml $postgres.external }}
{{- else -}}
port: 5432
database: leasehold
{{- if eq $postgres.mode "cloudnativepg" }}
host: {{ $name }}-rw.{{ .Release.Namespace }}.svc
sslMode: verify-full
adminSecret: {{ $name }}-app
caSecret: {{ $name }}-ca
{{- else }}
host: {{ $name }}.{{ .Release.Namespace }}.svc
sslMode: disable
{{- end }}
{{- end -}}
{{- end }}

{{- define "leasehold.databaseUrl" -}}
{{- $database := include "leasehold.database" . | fromYaml -}}
- name: LEASEHOLD_DATABASE_URL
  value: postgres://{{ $database.host }}:{{ $database.port }}/{{ $database.database }}?sslmode={{ $database.sslMode }}
    {{- if $database.caSecret }}&sslrootcert=/etc/leasehold/postgres/ca.crt{{ end }}
{{- end }}

{{- define "leasehold.roleEnv" -}}
{{ include "leasehold.databaseUrl" (first .) }}
- name: PGUSER
  value: leasehold_{{ last . }}
- name: PGPASSWORD
  valueFrom:
    secretKeyRef: { name: {{ include "leasehold.secret" (first .) }}, key: {{ last . }}-password }
{{- end }}

{{- define "leasehold.databaseMounts" -}}
{{- if (include "leasehold.database" . | fromYaml).caSecret -}}
- { name: postgres-ca, mountPath: /etc/leasehold/postgres, readOnly: true }
{{- end -}}
{{- end }}

{{- define "leasehold.databaseVolumes" -}}
{{- with (include "leasehold.database" . | fromYaml).caSecret -}}
- name: postgres-ca
  secret:
    secretName: {{ . }}
    items: [{ key: ca.crt, path: ca.crt }]
{{- end -}}
{{- end }}
