apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemonset.yaml
  # - podmonitor.yaml # needs the Prometheus Operator
images:
  - name: perfbpf
    newName: localhost/perfbpf # where you pushed the one from the Containerfile
    newTag: latest
