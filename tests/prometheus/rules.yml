# For promtool test rules.
rule_files: [../../packaging/prometheus/perfbpf.rules.yml]
tests:
  - name: two instances are weighted by their requests, and one restarts
    interval: 1m
    input_series:
      - {series: 'perfbpf_requests_total{instance="a",service="web"}', values: 0+15360x20}
      - {series: 'perfbpf_cpu_seconds_total{instance="a",service="web"}', values: 0+30x20}
      - {series: 'perfbpf_cpu_cores{instance="a",service="web"}', values: 1x20}
      - {series: 'perfbpf_requests_total{instance="b",service="web"}', values: 0+46080x17 46080+46080x2}
      - {series: 'perfbpf_cpu_seconds_total{instance="b",service="web"}', values: 0+30x17 30+30x2}
      - {series: 'perfbpf_cpu_cores{instance="b",service="web"}', values: 3x20}
    promql_expr_test:
      - expr: sum(service:perfbpf_requests:rate5m)
        eval_time: 20m
        exp_samples: [{value: 1024}]
      - expr: sum(service:perfbpf_demand_seconds:ratio_rate5m)
        eval_time: 20m
        exp_samples: [{value: 0.0009765625}]
      - expr: sum(service:perfbpf_utilization:ratio_rate5m)
        eval_time: 20m
        exp_samples: [{value: 0.25}]
      - expr: sum(service:perfbpf_xmax:rate5m)
        eval_time: 20m
        exp_samples: [{value: 4096}]
      - expr: sum(service:perfbpf_headroom:ratio_rate5m)
        eval_time: 20m
        exp_samples: [{value: 0.75}]

  - name: pods of one name in two namespaces stay apart
    interval: 1m
    input_series:
      - {series: 'perfbpf_requests_total{service="db-0/db",namespace="prod"}', values: 0+15360x10}
      - {series: 'perfbpf_cpu_seconds_total{service="db-0/db",namespace="prod"}', values: 0+30x10}
      - {series: 'perfbpf_cpu_cores{service="db-0/db",namespace="prod"}', values: 1x10}
      - {series: 'perfbpf_requests_total{service="db-0/db",namespace="test"}', values: 0+60x10}
      - {series: 'perfbpf_cpu_seconds_total{service="db-0/db",namespace="test"}', values: 0+15x10}
      - {series: 'perfbpf_cpu_cores{service="db-0/db",namespace="test"}', values: 1x10}
    promql_expr_test:
      - expr: sum by (namespace) (service:perfbpf_xmax:rate5m)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="prod"}', value: 512}, {labels: '{namespace="test"}', value: 4}]

  - name: without requests there is no demand and no headroom
    interval: 1m
    input_series:
      - {series: 'perfbpf_requests_total{instance="a",service="quiet"}', values: 7x10}
      - {series: 'perfbpf_cpu_seconds_total{instance="a",service="quiet"}', values: 0+30x10}
      - {series: 'perfbpf_cpu_cores{instance="a",service="quiet"}', values: 2x10}
    promql_expr_test:
      - expr: sum(service:perfbpf_utilization:ratio_rate5m)
        eval_time: 10m
        exp_samples: [{value: 0.25}]
      - expr: service:perfbpf_demand_seconds:ratio_rate5m or service:perfbpf_headroom:ratio_rate5m
        eval_time: 10m
        exp_samples: []
