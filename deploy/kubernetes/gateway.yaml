# A StatefulSet, for its volumes: each replica keeps its own copy of the keys and budgets, and can fill an empty Valkey.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: turnpike
spec:
  replicas: 3
  serviceName: turnpike-admin
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: turnpike }
  template:
    metadata:
      labels: { app.kubernetes.io/name: turnpike }
    spec:
      # The pause before the stop, the default drain, and the plug-ins' close.
      terminationGracePeriodSeconds: 80
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: turnpike }
      containers:
        - name: turnpike
          image: turnpike
          args: [serve, --config, /etc/turnpike/turnpike.yaml]
          envFrom:
            - secretRef: { name: turnpike }
          ports:
            - { name: api, containerPort: 8080 }
            - { name: admin, containerPort: 9090 }
          startupProbe: { httpGet: { path: /healthz, port: api }, periodSeconds: 1, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: api }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: api }, periodSeconds: 2, timeoutSeconds: 2 }
          lifecycle:
            # Lets the endpoint be removed before new turns are refused.
            preStop: { sleep: { seconds: 5 } }
          # The gateway sizes its limits by this memory. A limit on CPU would only stall its one thread.
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/turnpike, readOnly: true }
            - { name: state, mountPath: /var/lib/turnpike }
      volumes:
        - { name: config, configMap: { name: turnpike } }
  volumeClaimTemplates:
    - metadata: { name: state }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: turnpike
spec:
  selector: { app.kubernetes.io/name: turnpike }
  ports:
    - { name: api, port: 8080, targetPort: api }
---
# Headless, since each replica has metrics and a dashboard of its own. They also say why a replica is not ready.
apiVersion: v1
kind: Service
metadata:
  name: turnpike-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: turnpike }
  ports:
    - { name: admin, port: 9090, targetPort: admin }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: turnpike
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: turnpike }
