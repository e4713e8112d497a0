# For the Prometheus Operator. Add the labels that your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: perfbpf
  namespace: perfbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: perfbpf
  jobLabel: app.kubernetes.io/name # the alerts take the job to be perfbpf
  podMetricsEndpoints:
    - port: metrics
      authorization:
        credentials:
          name: perfbpf
          key: token
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        # These would name perfbpf's own pod and port, and hide the labels of what it measures.
        - action: labeldrop
          regex: namespace|pod|container|endpoint
