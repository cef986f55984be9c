{{- if eq .Values.certificates.mode "certManager" }}
{{- $authority := include "leasehold.name" (list . "authority") }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- if not $issuer }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "leasehold.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "leasehold.metadata" (list . "authority") | nindent 2 }}
spec:
  isCA: true
  commonName: Leasehold authority
  secretName: {{ $authority }}
  duration: 175200h
  privateKey: { algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Never }
  issuerRef: { kind: Issuer, name: {{ include "leasehold.name" (list . "self-signed") }} }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "leasehold.metadata" (list . "authority") | nindent 2 }}
spec:
  ca: { secretName: {{ $authority }} }
{{- end }}
{{- range $service, $_ := include "leasehold.calls" . | fromYaml }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "leasehold.metadata" (list $ $service) | nindent 2 }}
spec:
  secretName: {{ include "leasehold.certificateSecret" (list $ $service) }}
  commonName: {{ $service }}
  uris: ["spiffe://leasehold/{{ $service }}"]
  dnsNames: [{{ $service }}.leasehold.internal]
  usages: [digital signature, server auth, client auth]
  privateKey: { algorithm: ECDSA, size: 256, encoding: PKCS8, rotationPolicy: Always }
  issuerRef: {{ $issuer | default (dict "kind" "Issuer" "name" $authority) | toJson }}
{{- end }}
{{- end }}
