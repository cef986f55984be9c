{{- define "leasehold.pods" -}}
- podSelector:
    matchLabels: {{- include "leasehold.selector" . | nindent 6 }}
{{- end }}

{{- define "leasehold.postgresPods" -}}
{{- if eq .Values.postgres.mode "cloudnativepg" -}}
cnpg.io/cluster: {{ include "leasehold.name" (list . "postgres") }}
{{- else -}}
{{ include "leasehold.selector" (list . "postgres") }}
{{- end -}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $calls := include "leasehold.calls" . | fromYaml }}
{{- $databaseUsers := list "oauth" "keyvault" "docs" "todo" "migrate" }}
{{- range $component := concat (list "gateway" "test") $databaseUsers }}
{{- $isService := hasKey $calls $component }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "leasehold.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "leasehold.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if $isService }}
  ingress:
    {{- if eq $component "gateway" }}
    - ports: [{ port: 8080 }]
      {{- with $policy.gatewayFrom }}
      from:
        {{- toYaml . | nindent 8 }}
        {{- include "leasehold.pods" (list $ "test") | nindent 8 }}
      {{- end }}
    {{- else }}
    - ports: [{ port: 7484 }]
      from:
        {{- range $caller, $called := $calls }}
        {{- if has $component $called }}
        {{- include "leasehold.pods" (list $ $caller) | nindent 8 }}
        {{- end }}
        {{- end }}
        {{- with $policy.consumersFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- end }}
    {{- with $policy.monitoringFrom }}
    - ports: [{ port: 9464 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
  {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- with get $calls $component }}
    - ports: [{ port: 7484 }]
      to:
        {{- range . }}
        {{- include "leasehold.pods" (list $ .) | nindent 8 }}
        {{- end }}
    {{- end }}
    {{- if has $component $databaseUsers }}
    - ports: [{ port: {{ (include "leasehold.database" $ | fromYaml).port }} }]
      {{- if ne $.Values.postgres.mode "external" }}
      to:
        - podSelector:
            matchLabels: {{- include "leasehold.postgresPods" $ | nindent 14 }}
      {{- end }}
    {{- end }}
    {{- if eq $component "test" }}
    - ports: [{ port: 8080 }]
      to: {{- include "leasehold.pods" (list $ "gateway") | nindent 8 }}
    {{- end }}
    {{- if or (eq $component "oauth") (and (eq $component "docs") $.Values.webPush.keySecret) }}
    # OAuth clients' metadata, and push services, are on the public internet.
    - ports: [{ port: 443 }]
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: { cidr: "2000::/3" }
    {{- end }}
    {{- if and $isService $.Values.telemetry.otlpEndpoint }}
    {{- $collector := urlParse $.Values.telemetry.otlpEndpoint }}
    {{- $port := regexFind ":[0-9]+$" $collector.host | trimPrefix ":" }}
    - ports: [{ port: {{ $port | default (eq $collector.scheme "https" | ternary 443 80) }} }]
    {{- end }}
{{- end }}
{{- if ne .Values.postgres.mode "external" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "leasehold.metadata" (list . "postgres") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "leasehold.postgresPods" . | nindent 6 }}
  # A CloudNativePG instance talks to the API server and to backup storage; the built-in one to nobody.
  policyTypes: [Ingress{{ if eq .Values.postgres.mode "builtin" }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: 5432 }]
      from:
        {{- range $databaseUsers }}
        {{- include "leasehold.pods" (list $ .) | nindent 8 }}
        {{- end }}
    {{- if eq .Values.postgres.mode "cloudnativepg" }}
    - from:
        - podSelector:
            matchLabels: {{- include "leasehold.postgresPods" . | nindent 14 }}
        - namespaceSelector: {}
          podSelector:
            matchLabels: { app.kubernetes.io/name: cloudnative-pg }
    {{- with $policy.monitoringFrom }}
    - ports: [{ port: 9187 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
