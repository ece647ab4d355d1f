# Prometheus alert rules for one installation, scraped as the job "doorstep". docs/operations.md says what to do about each.
# A customer who is throttled, paused or down sets off none of them.
groups:
  - name: doorstep
    rules:
      - alert: DoorstepDown
        expr: max(up{job="doorstep"}) == 0 or absent(up{job="doorstep"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Doorstep process can be scraped. They are all down, or Postgres is.

      - alert: DoorstepProcessDown
        expr: (up{job="doorstep"} == 0 or doorstep_postgres_up == 0) and on () max(up{job="doorstep"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or cannot reach Postgres."

      - alert: DoorstepNoWorker
        expr: min(doorstep_worker_heartbeat_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is running tasks, so retries and queued deliveries wait.

      - alert: DoorstepStuck
        expr: max(doorstep_oldest_due_seconds{waiting_for="doorstep"}) > 60
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Deliveries that no ceiling, pause or outage holds back are not being attempted.

      - alert: DoorstepPaused
        expr: max(doorstep_paused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: All deliveries have been paused for 15 minutes. Resume them when the incident is over.

      - alert: DoorstepRedisDown
        expr: doorstep_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to Redis. Events are stored and attempts wait."

      - alert: DoorstepCannotRecord
        expr: doorstep_recording_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Postgres takes no results from {{ $labels.instance }}, so attempts wait. Its disk may be full."

      # The latest run in any process failed. A chore that has had nothing to do for two hours is forgiven.
      - alert: DoorstepChoreFailing
        expr: >-
          max by (chore) (doorstep_chore_last_run_timestamp_seconds{outcome="failed"} > time() - 7200)
          > max by (chore) (doorstep_chore_last_run_timestamp_seconds{outcome="succeeded"})
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The background task {{ $labels.chore }} keeps failing."

      - alert: DoorstepCannotDecrypt
        expr: sum by (instance) (rate(doorstep_attempts_total{outcome="fault"}[2m])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot make some attempts, most often for want of an encryption key. Their deliveries wait."

      - alert: DoorstepRequestsFailing
        expr: sum by (status) (rate(doorstep_http_errors_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Requests keep being answered with {{ $labels.status }}."

      - alert: DoorstepPoolExhausted
        expr: rate(doorstep_pool_wait_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps waiting for connections of its {{ $labels.pool }} pool."
