# One agent on each node. Build the image from Debian and the package that scripts/package makes.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ghc-spy
spec:
  selector:
    matchLabels: {app: ghc-spy}
  template:
    metadata:
      labels: {app: ghc-spy}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      containers:
        - name: agent
          image: registry.example/ghc-spy:0.2.0
          command: [ghc-spy, agent, -a, -F, "19", --pyroscope, "http://pyroscope:4040", --label, "node=$(NODE)"]
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: XDG_CACHE_HOME, value: /cache}
          envFrom:
            # PYROSCOPE_AUTH_TOKEN, PYROSCOPE_TENANT_ID and the like.
            - secretRef: {name: ghc-spy, optional: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The usual profile forbids reading other containers' processes.
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG]
          resources:
            requests: {cpu: 20m, memory: 150Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - name: cache
          emptyDir: {sizeLimit: 600Mi}
