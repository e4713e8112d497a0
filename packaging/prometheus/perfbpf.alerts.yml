# Alerts for `perfbpf serve`. They need no recording rule, and take its job to be named perfbpf.
groups:
  - name: perfbpf.alerts
    rules:
      - alert: PerfbpfHung
        expr: perfbpf_health{state="hung"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} has requests waiting, and answers none.
            Profile it with perfbpf before you restart it.

      # The mean keeps one good scrape from starting the wait again.
      - alert: PerfbpfOverloaded
        expr: avg_over_time(perfbpf_health{state="overloaded"}[5m]) > 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} refuses requests, or its clients give up.

      - alert: PerfbpfSaturated
        expr: avg_over_time(perfbpf_health{state="saturated"}[10m]) > 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} is at its ceiling.

      # The mean keeps one quiet scrape from starting the wait again.
      - alert: PerfbpfBudgetNearLimit
        expr: avg_over_time(perfbpf_budget_used[5m]) / (perfbpf_budget_limit > 0) >= 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} uses
            {{ $value | humanizePercentage }} of its {{ $labels.budget }} limit.

      # A step fools the long trend and a burst the short one, so both must agree. The first hour
      # of a service is its warm-up.
      - alert: PerfbpfMemoryRunningOut
        expr: |
          predict_linear(perfbpf_budget_used{budget="memory"}[1h], 4 * 3600) > perfbpf_budget_limit
            and predict_linear(perfbpf_budget_used[10m], 4 * 3600) > perfbpf_budget_limit
            and perfbpf_budget_used offset 1h
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} will reach its memory limit within
            4 hours. Find the leak with perfbpf --heap live.

      - alert: PerfbpfThrottled
        expr: |
          sum without (state) (rate(perfbpf_thread_seconds_total{state="throttled"}[5m]))
            / sum without (state) (
              rate(perfbpf_thread_seconds_total{state=~"on_cpu|runnable|throttled"}[5m])
            ) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service }} on
            {{ $labels.instance }} is held by its CPU quota for
            {{ $value | humanizePercentage }} of the time that it wants to run.

      - alert: PerfbpfLosingData
        expr: rate(perfbpf_lost_total[5m]) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: >-
            perfbpf on {{ $labels.instance }} keeps losing {{ $labels.kind }}, so its figures
            may be too low.

      - alert: PerfbpfDown
        expr: up{job="perfbpf"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: perfbpf on {{ $labels.instance }} does not answer, so no other alert can fire there.

      - alert: PerfbpfTargetGone
        expr: perfbpf_target_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The unit or container that perfbpf on {{ $labels.instance }} follows is not running.
