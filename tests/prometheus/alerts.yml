# For promtool test rules. Each case has one series that must fire, beside some that must not.
rule_files: [../../packaging/prometheus/perfbpf.alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'perfbpf_budget_used{instance="a",service="full",budget="fds"}', values: 90x30}
      - {series: 'perfbpf_budget_limit{instance="a",service="full",budget="fds"}', values: 100x30}
      - {series: 'perfbpf_budget_used{instance="a",service="fine",budget="fds"}', values: 79x30}
      - {series: 'perfbpf_budget_limit{instance="a",service="fine",budget="fds"}', values: 100x30}
      - {series: 'perfbpf_budget_used{instance="a",service="burst",budget="cpu"}', values: 0x22 2x7}
      - {series: 'perfbpf_budget_limit{instance="a",service="burst",budget="cpu"}', values: 2x30}
    alert_rule_test:
      - {alertname: PerfbpfBudgetNearLimit, eval_time: 9m, exp_alerts: []}
      - alertname: PerfbpfBudgetNearLimit
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: full, budget: fds}
            exp_annotations: {summary: full on a uses 90% of its fds limit.}

  - interval: 1m
    input_series:
      - {series: 'perfbpf_budget_used{instance="a",service="leak",budget="memory"}', values: 100+3x90}
      - {series: 'perfbpf_budget_limit{instance="a",service="leak",budget="memory"}', values: 1000x90}
      - {series: 'perfbpf_budget_used{instance="a",service="slow",budget="memory"}', values: 100+1x90}
      - {series: 'perfbpf_budget_limit{instance="a",service="slow",budget="memory"}', values: 1000x90}
      - {series: 'perfbpf_budget_used{instance="a",service="step",budget="memory"}', values: 100x60 600x29}
      - {series: 'perfbpf_budget_limit{instance="a",service="step",budget="memory"}', values: 1000x90}
      - {series: 'perfbpf_budget_used{instance="a",service="young",budget="memory"}', values: _x50 0+9x40}
      - {series: 'perfbpf_budget_limit{instance="a",service="young",budget="memory"}', values: _x50 1000x40}
    alert_rule_test:
      - alertname: PerfbpfMemoryRunningOut
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: leak, budget: memory}
            exp_annotations:
              summary: >-
                leak on a will reach its memory limit within 4 hours. Find the leak with
                perfbpf --heap live.

  - interval: 1m
    input_series:
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="held",state="on_cpu"}', values: 0+30x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="held",state="throttled"}', values: 0+30x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="held",state="idle"}', values: 0+600x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="fine",state="on_cpu"}', values: 0+30x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="fine",state="throttled"}', values: 0+1x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="asleep",state="on_cpu"}', values: 5x20}
      - {series: 'perfbpf_thread_seconds_total{instance="a",service="asleep",state="throttled"}', values: 5x20}
    alert_rule_test:
      - alertname: PerfbpfThrottled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: held}
            exp_annotations:
              summary: held on a is held by its CPU quota for 50% of the time that it wants to run.

  - interval: 1m
    input_series:
      - {series: 'perfbpf_lost_total{instance="a",kind="requests"}', values: 0+5x20}
      - {series: 'perfbpf_lost_total{instance="once",kind="requests"}', values: 0x17 9x2}
      - {series: 'up{instance="a",job="perfbpf"}', values: 1x20}
      - {series: 'up{instance="b",job="perfbpf"}', values: 0x20}
      - {series: 'up{instance="c",job="other"}', values: 0x20}
    alert_rule_test:
      - alertname: PerfbpfLosingData
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, kind: requests}
            exp_annotations:
              summary: perfbpf on a keeps losing requests, so its figures may be too low.
      - alertname: PerfbpfDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, job: perfbpf}
            exp_annotations:
              summary: perfbpf on b does not answer, so no other alert can fire there.

  - interval: 1m
    input_series:
      - {series: 'perfbpf_health{instance="a",service="dead",state="hung"}', values: 0x24 1x5}
      - {series: 'perfbpf_health{instance="a",service="blip",state="hung"}', values: 0x29 1}
      - {series: 'perfbpf_health{instance="a",service="swamped",state="overloaded"}', values: 1x27 0 1 1}
      - {series: 'perfbpf_health{instance="a",service="blip",state="overloaded"}', values: 0x27 1 0 1}
      - {series: 'perfbpf_health{instance="a",service="full",state="saturated"}', values: 1x30}
      - {series: 'perfbpf_health{instance="a",service="blip",state="saturated"}', values: 0x24 1x5}
    alert_rule_test:
      - alertname: PerfbpfHung
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, service: dead, state: hung}
            exp_annotations:
              summary: >-
                dead on a has requests waiting, and answers none. Profile it with perfbpf before you
                restart it.
      - alertname: PerfbpfOverloaded
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, service: swamped, state: overloaded}
            exp_annotations: {summary: "swamped on a refuses requests, or its clients give up."}
      - alertname: PerfbpfSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: full, state: saturated}
            exp_annotations: {summary: full on a is at its ceiling.}

  - interval: 1m
    input_series:
      - {series: 'perfbpf_target_up{instance="gone"}', values: 1x9 0x20}
      - {series: 'perfbpf_target_up{instance="restarted"}', values: 1x27 0 0 0}
      - {series: 'perfbpf_health{instance="a",service="db-0/db",namespace="prod",state="saturated"}', values: 1x30}
    alert_rule_test:
      - alertname: PerfbpfTargetGone
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: gone}
            exp_annotations:
              summary: The unit or container that perfbpf on gone follows is not running.
      - alertname: PerfbpfSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, service: db-0/db, namespace: prod, state: saturated}
            exp_annotations: {summary: prod/db-0/db on a is at its ceiling.}
