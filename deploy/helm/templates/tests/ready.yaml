apiVersion: v1
kind: Pod
metadata:
  {{- include "leasehold.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "leasehold.restrictedPod" (list . 65532) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      {{- include "leasehold.briefContainer" . | nindent 6 }}
      args: [doctor, --url, "http://{{ include "leasehold.name" (list . "gateway") }}.{{ .Release.Namespace }}.svc:80"]
