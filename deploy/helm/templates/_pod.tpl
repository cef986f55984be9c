{{/* What the restricted Pod Security level asks of a pod. Takes (list $ userId). */}}
{{- define "leasehold.restrictedPod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "leasehold.restrictedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "leasehold.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{ include "leasehold.restrictedContainer" . }}
{{- end }}

{{- define "leasehold.briefContainer" -}}
{{ include "leasehold.container" . }}
resources:
  requests: { cpu: 10m, memory: 32Mi }
  limits: { memory: 128Mi }
{{- end }}

{{/* A service's plain settings, with its `env` values on top. */}}
{{- define "leasehold.settings" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $settings := dict
  "LEASEHOLD_LISTEN" (eq $service "gateway" | ternary "0.0.0.0:8080" "0.0.0.0:7484")
  "LEASEHOLD_METRICS_LISTEN" "0.0.0.0:9464"
  "LEASEHOLD_TLS_DIR" "/etc/leasehold/tls"
  "LEASEHOLD_LOG_LEVEL" $.Values.logLevel
  "LEASEHOLD_DRAIN_DELAY" "5s" -}}
{{- range get (include "leasehold.calls" $ | fromYaml) $service -}}
{{- $_ := set $settings (printf "LEASEHOLD_%s_HOSTS" (upper .)) (include "leasehold.hosts" (list $ .)) -}}
{{- end -}}
{{- if has $service (list "gateway" "oauth") -}}
{{- $_ := set $settings "LEASEHOLD_PUBLIC_URL" (trimSuffix "/" $.Values.publicUrl) -}}
{{- end -}}
{{- if eq $service "gateway" -}}
{{- $name := include "leasehold.name" . -}}
{{- $_ := set $settings "LEASEHOLD_ALLOWED_HOSTS" (printf "%s,%s.%s.svc" $name $name $.Release.Namespace) -}}
{{- $_ := set $settings "LEASEHOLD_TRUSTED_PROXIES" (or $.Values.ingress.enabled $.Values.httpRoute.enabled | ternary "1" "0") -}}
{{- end -}}
{{- if and (eq $service "docs") $.Values.webPush.keySecret -}}
{{- $_ := set $settings "LEASEHOLD_PUSH_KEY_FILE" "/etc/leasehold/push/push-key.der" -}}
{{- $_ := set $settings "LEASEHOLD_PUSH_CONTACT" (required "webPush.contact is required" $.Values.webPush.contact) -}}
{{- end -}}
{{- with $.Values.telemetry.otlpEndpoint -}}
{{- $_ := set $settings "OTEL_EXPORTER_OTLP_ENDPOINT" . -}}
{{- $_ := set $settings "OTEL_TRACES_SAMPLER" "parentbased_traceidratio" -}}
{{- $_ := set $settings "OTEL_TRACES_SAMPLER_ARG" $.Values.telemetry.sampleRatio -}}
{{- end -}}
{{- range $name, $value := mergeOverwrite $settings ((get $.Values $service).env | default dict) }}
- name: {{ $name }}
  {{- /* Through JSON, since `quote` alone writes a large number as 1e+06. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}

{{/* A service's pod holds its own certificate and its own database role, and no other secret of the five. */}}
{{- define "leasehold.pod" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $values := get $.Values $service -}}
{{- $hasRole := ne $service "gateway" -}}
{{- $pushKey := and (eq $service "docs") $.Values.webPush.keySecret -}}
metadata:
  labels: {{- include "leasehold.selector" . | nindent 4 }}
  {{- with $values.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- include "leasehold.restrictedPod" (list $ 65532) | nindent 2 }}
  {{- with $values.nodeSelector }}
  nodeSelector: {{ toJson . }}
  {{- end }}
  {{- with $values.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "leasehold.selector" . | nindent 10 }}
  {{- if $hasRole }}
  initContainers:
    - name: wait-for-schema
      {{- include "leasehold.briefContainer" $ | nindent 6 }}
      args: [migrate, --wait-for, {{ $service }}]
      env: {{- include "leasehold.roleEnv" . | nindent 8 }}
      {{- with include "leasehold.databaseMounts" $ }}
      volumeMounts: {{- . | nindent 8 }}
      {{- end }}
  {{- end }}
  containers:
    - name: {{ $service }}
      {{- include "leasehold.container" $ | nindent 6 }}
      args: [serve, {{ $service }}]
      env:
        {{- include "leasehold.settings" . | trim | nindent 8 }}
        {{- if $hasRole }}
        {{- include "leasehold.roleEnv" . | nindent 8 }}
        {{- end }}
        {{- if eq $service "oauth" }}
        - name: LEASEHOLD_SETUP_CODE
          valueFrom:
            secretKeyRef: { name: {{ include "leasehold.secret" $ }}, key: setup-code }
        {{- else if eq $service "keyvault" }}
        - name: LEASEHOLD_REPLICA
          valueFrom:
            fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" }
        {{- end }}
      ports:
        - {{ $hasRole | ternary "{ name: grpc, containerPort: 7484 }" "{ name: http, containerPort: 8080 }" }}
        - { name: metrics, containerPort: 9464 }
      readinessProbe:
        httpGet: { path: /readyz, port: metrics }
        periodSeconds: 2
        timeoutSeconds: 2
      livenessProbe:
        httpGet: { path: /livez, port: metrics }
        timeoutSeconds: 5
        failureThreshold: 6
      resources: {{ toJson $values.resources }}
      volumeMounts:
        - { name: tls, mountPath: /etc/leasehold/tls, readOnly: true }
        {{- if $hasRole }}
        {{- include "leasehold.databaseMounts" $ | nindent 8 }}
        {{- end }}
        {{- if $pushKey }}
        - { name: push, mountPath: /etc/leasehold/push, readOnly: true }
        {{- end }}
  volumes:
    {{- if $pushKey }}
    - name: push
      secret: { secretName: {{ $pushKey }}, defaultMode: 288 }
    {{- end }}
    - name: tls
      secret: { secretName: {{ include "leasehold.certificateSecret" . }}, defaultMode: 288 } # 0440
    {{- if $hasRole }}
    {{- include "leasehold.databaseVolumes" $ | nindent 4 }}
    {{- end }}
{{- end }}
