{{- range $service, $_ := include "leasehold.calls" . | fromYaml }}
{{- $this := list $ $service }}
{{- $values := get $.Values $service }}
---
apiVersion: apps/v1
kind: {{ eq $service "keyvault" | ternary "StatefulSet" "Deployment" }}
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  {{- if not $values.autoscaling }}
  replicas: {{ $values.replicas }}
  {{- end }}
  {{- if eq $service "keyvault" }}
  serviceName: {{ include "leasehold.name" $this }}
  podManagementPolicy: Parallel
  {{- else }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  {{- end }}
  selector:
    matchLabels: {{- include "leasehold.selector" $this | nindent 6 }}
  template: {{- include "leasehold.pod" $this | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "leasehold.selector" $this | nindent 4 }}
  {{- if eq $service "gateway" }}
  ports:
    - { name: http, port: 80, targetPort: http }
  {{- else }}
  # Callers connect to every pod and take turns: a cluster IP would pin all their calls to one.
  clusterIP: None
  ports:
    - { name: grpc, port: 7484, targetPort: grpc }
  {{- end }}
    - { name: metrics, port: 9464, targetPort: metrics }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "leasehold.selector" $this | nindent 6 }}
{{- with $values.autoscaling }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "leasehold.name" $this }} }
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .cpuPercent }} }
{{- end }}
{{- end }}
