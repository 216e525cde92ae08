# Prometheus alert rules for Bursar. docs/observability.md says what to do about each.
groups:
  - name: bursar-spend
    rules:
      - alert: BursarOverrun
        expr: sum by (job, model) (increase(bursar_overruns_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} billed more than was held, so a hard cap can be passed"
          description: The log line "the provider billed more than was held" names the setting to raise.
      - alert: BursarLimitNearlyUsed
        expr: max by (job, tenant, scope, type) (bursar_limit_used_ratio) > 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.scope }} {{ $labels.tenant }} has used {{ $value | humanizePercentage }} of {{ $labels.type }}"
      - alert: BursarRefusingWork
        expr: sum by (job, tenant, scope, type) (increase(bursar_refusals_total{scope=~"tenant|total"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Work for {{ $labels.tenant }} is refused at the {{ $labels.scope }} limit {{ $labels.type }}"
      - alert: BursarChargingEstimates
        expr: |
          sum by (job, model) (rate(bursar_estimated_charges_total[15m]))
            / sum by (job, model) (rate(bursar_model_calls_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} are charged at an estimate"

  - name: bursar-turns
    rules:
      - alert: BursarTurnsFailing
        expr: |
          sum by (job) (rate(bursar_turns_total{outcome=~"provider_failed|unavailable|internal|budget_busy"}[5m]))
            / sum by (job) (rate(bursar_turns_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of turns fail"
      - alert: BursarModelFailing
        expr: |
          sum by (job, model) (rate(bursar_model_calls_total{outcome=~"error|rate_limited|timeout"}[5m]))
            / sum by (job, model) (rate(bursar_model_calls_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} fail"
      - alert: BursarOverheadHigh
        expr: histogram_quantile(0.99, sum by (job, le) (rate(bursar_turn_overhead_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Bursar and Redis add {{ $value | humanizeDuration }} to the slowest 1% of turns"

  - name: bursar-redis
    rules:
      - alert: BursarRedisDown
        expr: bursar_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, and calls no model until it can"
      - alert: BursarRedisErrors
        expr: |
          sum by (job) (rate(bursar_redis_errors_total[5m]))
            / sum by (job) (rate(bursar_redis_operation_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the round trips to Redis fail"
      # Both figures are Redis's own: each replica reads INFO memory from every primary when it is
      # scraped. With no maxmemory there is nothing to compare with, and this rule never fires.
      - alert: BursarRedisMemoryHigh
        expr: max by (job, node) (bursar_redis_memory_used_bytes / (bursar_redis_memory_max_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Redis {{ $labels.node }} uses {{ $value | humanizePercentage }} of its maxmemory"
          description: At the limit Redis refuses writes, and turns fail with 503.
