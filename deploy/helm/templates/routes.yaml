{{- $gateway := list . "gateway" }}
{{- $host := include "leasehold.publicHost" . | quote }}
{{- with .Values.ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "leasehold.metadata" $gateway | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- if hasPrefix "https://" $.Values.publicUrl }}
  tls:
    - hosts: [{{ $host }}]
      secretName: {{ .tlsSecret | default (include "leasehold.name" (list $ "public-tls")) }}
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "leasehold.name" $gateway }}
                port: { name: http }
{{- end }}
{{- end }}
{{- if .Values.httpRoute.enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- include "leasehold.metadata" $gateway | nindent 2 }}
spec:
  parentRefs: {{ .Values.httpRoute.parentRefs | default nil | required "httpRoute.parentRefs must name a Gateway" | toJson }}
  hostnames: [{{ $host }}]
  rules:
    - backendRefs:
        - { name: {{ include "leasehold.name" $gateway }}, port: 80 }
      # A stream of changes stays open.
      timeouts: { request: 0s }
{{- end }}
