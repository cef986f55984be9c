{{- $database := include "leasehold.database" . | fromYaml }}
# Not a hook: on install the database may be part of this release. The services wait for it themselves.
apiVersion: batch/v1
kind: Job
metadata:
  # A Job cannot be changed, so each upgrade gets a new one.
  name: {{ include "leasehold.name" (list . "migrate") }}-{{ list .Release.Revision .Chart.Version .Values | toJson | sha256sum | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leasehold.selector" (list . "migrate") | nindent 4 }}
spec:
  backoffLimit: 20
  template:
    metadata:
      labels: {{- include "leasehold.selector" (list . "migrate") | nindent 8 }}
    spec:
      {{- include "leasehold.restrictedPod" (list . 65532) | nindent 6 }}
      restartPolicy: OnFailure
      containers:
        - name: migrate
          {{- include "leasehold.briefContainer" . | nindent 10 }}
          args: [migrate]
          env:
            {{- include "leasehold.databaseUrl" . | nindent 12 }}
            {{- if $database.adminSecret }}
            - name: PGUSER
              valueFrom:
                secretKeyRef: { name: {{ $database.adminSecret }}, key: username }
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: {{ $database.adminSecret }}, key: password }
            {{- else }}
            - name: PGUSER
              value: postgres
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: { name: {{ include "leasehold.secret" . }}, key: postgres-password }
            {{- end }}
            {{- range list "oauth" "keyvault" "docs" "todo" }}
            - name: LEASEHOLD_{{ upper . }}_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ include "leasehold.secret" $ }}, key: {{ . }}-password }
            {{- end }}
          {{- with include "leasehold.databaseMounts" . }}
          volumeMounts: {{- . | nindent 12 }}
          {{- end }}
      {{- with include "leasehold.databaseVolumes" . }}
      volumes: {{- . | nindent 8 }}
      {{- end }}
