# perfbpf serve on every node. Set `image` to where you pushed the one from the Containerfile.
apiVersion: v1
kind: Namespace
metadata:
  name: perfbpf
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID and the capabilities
---
# The port has no password, and gives profiles of everything on the node.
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
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      hostPID: true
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
          args: [serve, --all, --listen, "0.0.0.0:9477"]
          ports:
            - name: metrics
              containerPort: 9477
          readinessProbe:
            tcpSocket:
              port: metrics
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
            - name: container-names
              mountPath: /run/containerd/io.containerd.runtime.v2.task
              readOnly: true
      volumes:
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        - name: container-names # containerd's; docs/targets.md has the other runtimes'
          hostPath:
            path: /run/containerd/io.containerd.runtime.v2.task
            type: DirectoryOrCreate
