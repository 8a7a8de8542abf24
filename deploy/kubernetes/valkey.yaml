# One primary is enough: while it is down, the gateways serve from their own state.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: turnpike-valkey
spec:
  replicas: 1
  serviceName: turnpike-valkey
  selector:
    matchLabels: { app.kubernetes.io/name: turnpike-valkey }
  template:
    metadata:
      labels: { app.kubernetes.io/name: turnpike-valkey }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: valkey
          image: valkey/valkey:9.1
          command: [valkey-server]
          args:
            [
              --requirepass,
              $(VALKEY_PASSWORD),
              --dir,
              /data,
              --appendonly,
              "yes",
              --maxmemory,
              512mb,
              --maxmemory-policy,
              noeviction,
            ]
          env:
            - name: VALKEY_PASSWORD
              valueFrom: { secretKeyRef: { name: turnpike, key: VALKEY_PASSWORD } }
          ports:
            - { name: valkey, containerPort: 6379 }
          readinessProbe: { tcpSocket: { port: valkey }, periodSeconds: 2 }
          # Twice maxmemory, since rewriting its log can copy the data.
          resources:
            requests: { cpu: 100m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 4Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: turnpike-valkey
spec:
  selector: { app.kubernetes.io/name: turnpike-valkey }
  ports:
    - { name: valkey, port: 6379, targetPort: valkey }
