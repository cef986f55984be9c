{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "leasehold.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "leasehold.metadata" (list . "secrets") | nindent 2 }}
  # The database's volume outlives the release, so its password must too.
  annotations: { helm.sh/resource-policy: keep }
data:
  {{- range list "setup-code" "postgres-password" "oauth-password" "keyvault-password" "docs-password" "todo-password" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 32 | b64enc) }}
  {{- end }}
{{- end }}
