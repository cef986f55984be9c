{{- define "leasehold.cluster" -}}
instances: {{ .cloudnativepg.instances }}
storage:
  size: {{ .storage }}
  {{- with .storageClass }}
  storageClass: {{ . }}
  {{- end }}
resources: {{ toJson .resources }}
postgresql:
  parameters: { max_connections: "{{ .maxConnections }}", jit: "off", log_min_messages: log }
bootstrap:
  initdb:
    database: leasehold
    owner: leasehold
    postInitApplicationSQL: [ALTER ROLE leasehold CREATEROLE]
{{- end }}

{{- if eq .Values.postgres.mode "cloudnativepg" }}
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  {{- include "leasehold.metadata" (list . "postgres") | nindent 2 }}
  # Deleting a Cluster deletes its volumes.
  annotations: { helm.sh/resource-policy: keep }
{{- $spec := include "leasehold.cluster" .Values.postgres | fromYaml }}
spec: {{- mergeOverwrite $spec .Values.postgres.cloudnativepg.spec | toYaml | nindent 2 }}
{{- end }}
