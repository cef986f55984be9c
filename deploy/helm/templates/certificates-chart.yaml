{{- if eq .Values.certificates.mode "chart" }}
{{- $name := include "leasehold.name" (list . "authority") }}
{{- $authority := "" }}
{{- with (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- $authority = buildCustomCert (get . "tls.crt") (get . "tls.key") }}
{{- else }}
{{- $authority = genCA "Leasehold authority" 7300 }}
{{- end }}
# No pod mounts this. It is kept to issue consumers' certificates.
apiVersion: v1
kind: Secret
metadata:
  {{- include "leasehold.metadata" (list . "authority") | nindent 2 }}
  annotations: { helm.sh/resource-policy: keep }
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
{{- range $service, $_ := include "leasehold.calls" . | fromYaml }}
{{- $name := include "leasehold.certificateSecret" (list $ $service) }}
{{- $kept := (lookup "v1" "Secret" $.Release.Namespace $name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "leasehold.metadata" (list $ (print $service "-tls")) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- if eq (get $kept "ca.crt") (b64enc $authority.Cert) }}
  {{- toYaml $kept | nindent 2 }}
  {{- else }}
  {{- $issued := genSignedCert $service nil (list (print $service ".leasehold.internal")) 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $issued.Cert }}
  tls.key: {{ b64enc $issued.Key }}
  {{- end }}
{{- end }}
{{- end }}
