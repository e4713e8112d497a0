# Recording rules for `perfbpf serve`. instance_service: is a service on one machine, and service:
# is that service on all of them, in one Kubernetes namespace if it has one. Rules in a group run
# in order, so each may use those above it.
groups:
  - name: perfbpf.rules
    rules:
      - record: instance_service:perfbpf_requests:rate5m
        expr: rate(perfbpf_requests_total[5m])
      - record: instance_service:perfbpf_cpu_seconds:rate5m
        expr: rate(perfbpf_cpu_seconds_total[5m])

      # U. An instance that has gone keeps its rate for a while, but not its cores.
      - record: service:perfbpf_utilization:ratio_rate5m
        expr: |
          sum by (service, namespace) (
            instance_service:perfbpf_cpu_seconds:rate5m and perfbpf_cpu_cores
          ) / sum by (service, namespace) (
            perfbpf_cpu_cores and instance_service:perfbpf_cpu_seconds:rate5m
          )
      # X
      - record: service:perfbpf_requests:rate5m
        expr: sum by (service, namespace) (instance_service:perfbpf_requests:rate5m)
      # D. Without requests there is none, and an instance that has served none is left out.
      - record: service:perfbpf_demand_seconds:ratio_rate5m
        expr: |
          sum by (service, namespace) (
            instance_service:perfbpf_cpu_seconds:rate5m and instance_service:perfbpf_requests:rate5m
          ) / (service:perfbpf_requests:rate5m > 0)
      # The X that all of its cores would allow.
      - record: service:perfbpf_xmax:rate5m
        expr: |
          sum by (service, namespace) (perfbpf_cpu_cores)
            / (service:perfbpf_demand_seconds:ratio_rate5m > 0)
      - record: service:perfbpf_headroom:ratio_rate5m
        expr: 1 - service:perfbpf_requests:rate5m / service:perfbpf_xmax:rate5m
      # R
      - record: service:perfbpf_request_duration_seconds:mean5m
        expr: |
          sum by (service, namespace) (rate(perfbpf_request_duration_seconds_sum[5m]))
            / (sum by (service, namespace) (rate(perfbpf_request_duration_seconds_count[5m])) > 0)
      - record: service:perfbpf_request_duration_seconds:p99_5m
        expr: |
          histogram_quantile(
            0.99,
            sum by (service, namespace, le) (rate(perfbpf_request_duration_seconds_bucket[5m]))
          ) >= 0
