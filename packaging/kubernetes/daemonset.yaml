# perfbpf serve on every node. kustomization.yaml sets the image. The pods wait for their token:
#   openssl rand -hex 32 | kubectl -n perfbpf create secret generic perfbpf --from-file=token=/dev/stdin
apiVersion: v1
kind: Namespace
metadata:
  name: perfbpf
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID and the capabilities
---
# The port gives profiles of everything on the node, and its token travels in plain HTTP.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: perfbpf
  namespace: perfbpf
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: perfbpf
  namespace: perfbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: perfbpf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: perfbpf
    spec:
      hostPID: true # also shows the runtime's files, under /proc/1/root, for the pods' names
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: perfbpf
          image: perfbpf
          imagePullPolicy: IfNotPresent
          # A pod's own cgroup namespace hides the other pods' cgroups. So this joins the node's,
          # and then drops the two capabilities that it needed only for that.
          command:
            - nsenter
            - --cgroup=/proc/1/ns/cgroup
            - setpriv
            - --bounding-set=-sys_admin,-setpcap
            - --inh-caps=-all
            - perfbpf
          args: [serve, --all, --listen, "0.0.0.0:9477", --token-file, /etc/perfbpf/token]
          ports:
            - name: metrics
              containerPort: 9477
          readinessProbe:
            httpGet:
              path: /
              port: metrics
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 1Gi
          securityContext:
            runAsUser: 0 # Kubernetes gives no other user its capabilities
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYSLOG, SYS_PTRACE, DAC_READ_SEARCH, SYS_ADMIN, SETPCAP]
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined # the default one denies /proc/PID of the node's processes
          volumeMounts:
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
            - name: token
              mountPath: /etc/perfbpf
              readOnly: true
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: token
          secret:
            secretName: perfbpf
            defaultMode: 0400
