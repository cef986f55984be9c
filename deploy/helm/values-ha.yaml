# No single pod or node matters. Needs the CloudNativePG operator, cert-manager and a metrics server.
gateway:
  autoscaling: { minReplicas: 2, maxReplicas: 6, cpuPercent: 70 }
oauth:
  replicas: 2
docs:
  autoscaling: { minReplicas: 2, maxReplicas: 4, cpuPercent: 70 }
todo:
  autoscaling: { minReplicas: 2, maxReplicas: 4, cpuPercent: 70 }
keyvault:
  replicas: 2

postgres:
  mode: cloudnativepg
  storage: 50Gi
  cloudnativepg:
    instances: 3
    spec:
      # A failover to a replica that is behind could undo a write, or a revocation, that had been confirmed.
      postgresql:
        synchronous: { method: any, number: 1 }

certificates:
  mode: certManager
