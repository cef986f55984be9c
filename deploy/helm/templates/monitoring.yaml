{{- $this := list . "monitoring" }}
{{- $telemetry := .Values.telemetry }}
{{- if $telemetry.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "leasehold.metadata" $this | nindent 2 }}
  {{- with $telemetry.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels: {{- include "leasehold.release" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
{{- if $telemetry.alertRules }}
{{- $ours := printf "namespace=%q, service=~%q" .Release.Namespace (include "leasehold.name" (list . "(gateway|oauth|keyvault|docs|todo)")) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "leasehold.metadata" $this | nindent 2 }}
  {{- with $telemetry.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  groups:
    - name: leasehold
      rules:
        {{- range $service, $_ := include "leasehold.calls" . | fromYaml }}
        - alert: LeaseholdServiceDown
          expr: absent(up{namespace="{{ $.Release.Namespace }}", service="{{ include "leasehold.name" (list $ $service) }}"} == 1)
          for: 3m
          labels: { severity: critical, component: {{ $service }} }
          annotations:
            summary: No replica of {{ $service }} is answering.
        {{- end }}
        - alert: LeaseholdRequestsFailing
          expr: >-
            sum by (service) (rate(leasehold_request_failures_total{ {{- $ours -}} }[5m]))
            / sum by (service) (rate(leasehold_request_duration_seconds_count{ {{- $ours -}} }[5m])) > 0.02
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: Over 2% of requests fail by the server's fault. Run `leasehold doctor SERVICE` in a pod.
        - alert: LeaseholdSlow
          expr: >-
            histogram_quantile(0.9, sum by (service, le) (rate(leasehold_request_duration_seconds_bucket{ {{- $ours -}} }[5m]))) > 1
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A tenth of requests take over a second.
        - alert: LeaseholdCertificateExpiring
          expr: leasehold_certificate_expiry_timestamp_seconds{ {{- $ours -}} } - time() < 14 * 86400
          labels: { severity: warning }
          annotations:
            summary: A service's certificate expires within two weeks.
{{- end }}
{{- if $telemetry.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "leasehold.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  leasehold.json: {{ .Files.Get "dashboards/leasehold.json" | quote }}
{{- end }}
