{{- if eq .Values.postgres.mode "builtin" }}
{{- $this := list . "postgres" }}
{{- $postgres := .Values.postgres }}
apiVersion: v1
kind: Service
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "leasehold.selector" $this | nindent 4 }}
  ports:
    - { name: postgres, port: 5432, targetPort: postgres }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "leasehold.metadata" $this | nindent 2 }}
spec:
  serviceName: {{ include "leasehold.name" $this }}
  selector:
    matchLabels: {{- include "leasehold.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "leasehold.selector" $this | nindent 8 }}
    spec:
      {{- include "leasehold.restrictedPod" (list . $postgres.builtin.user) | nindent 6 }}
      containers:
        - name: postgres
          image: {{ $postgres.builtin.image | quote }}
          {{- include "leasehold.restrictedContainer" . | nindent 10 }}
          # Every refused call is an ERROR to Postgres, so those are not logged.
          args: [-c, max_connections={{ $postgres.maxConnections }}, -c, jit=off, -c, log_min_messages=log]
          env:
            - { name: PGDATA, value: /var/lib/postgresql/data/cluster }
            - { name: POSTGRES_DB, value: leasehold }
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ include "leasehold.secret" . }}, key: postgres-password }
          ports:
            - { name: postgres, containerPort: 5432 }
          readinessProbe:
            exec: { command: [pg_isready, --host, 127.0.0.1, --username, postgres] }
            periodSeconds: 5
          resources: {{ toJson $postgres.resources }}
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql/data }
            - { name: socket, mountPath: /var/run/postgresql }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: socket, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $postgres.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: { storage: {{ $postgres.storage }} }
{{- end }}
