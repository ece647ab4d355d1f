# promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: customers who are throttled, paused or down set off nothing
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="api"}', values: 1x60}
      - {series: 'doorstep_postgres_up{instance="api"}', values: 1x60}
      - {series: 'doorstep_redis_up{instance="api"}', values: 1x60}
      - {series: 'doorstep_worker_heartbeat_age_seconds{instance="api"}', values: 9x60}
      - {series: 'doorstep_backlog_deliveries{instance="api"}', values: 0+9000x60}
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="per_minute"}', values: 0+60x60}
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="max_in_flight"}', values: 0+60x60}
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="endpoint_down"}', values: 0+60x60}
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="paused"}', values: 0+60x60}
      # A paused organisation that is resumed shows its age for a moment.
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="doorstep"}', values: 0x29 1800 0x29}
      - {series: 'doorstep_attempts_total{instance="api", outcome="failed"}', values: 0+500x60}
      - {series: 'doorstep_attempts_total{instance="api", outcome="fault"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: all deliveries are paused from minute 5
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="api"}', values: 1x30}
      - {series: 'doorstep_paused{instance="api"}', values: 0x4 1x25}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 15m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="DoorstepPaused"}', value: 1}

  - name: every worker stops at minute 5
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="api"}', values: 1x20}
      - {series: 'up{job="doorstep", instance="worker"}', values: 1x4 0x15}
      - {series: 'doorstep_worker_heartbeat_age_seconds{instance="api"}', values: 5x4 5+60x15}
      - {series: 'doorstep_oldest_due_seconds{instance="api", waiting_for="doorstep"}', values: 0x4 5+60x15}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 5m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="DoorstepNoWorker"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="DoorstepNoWorker"}', value: 1}
          - {labels: '{alertname="DoorstepStuck"}', value: 1}
          - {labels: '{alertname="DoorstepProcessDown"}', value: 1}

  - name: no process answers
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="api"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="DoorstepDown"}', value: 1}

  - name: no process is known to Prometheus
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="DoorstepDown"}', value: 1}

  - name: each process has a fault of its own
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="a"}', values: 1x20}
      - {series: 'doorstep_redis_up{instance="a"}', values: 0x20}
      - {series: 'doorstep_attempts_total{instance="b", outcome="fault"}', values: 0+12x20}
      - {series: 'doorstep_http_errors_total{instance="c", status="503"}', values: 0+5x20}
      - {series: 'doorstep_pool_wait_seconds_total{instance="d", pool="postgres_general"}', values: 0+120x20}
      - {series: 'doorstep_postgres_up{instance="e"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DoorstepRedisDown", instance="a"}', value: 1}
          - {labels: '{alertname="DoorstepCannotDecrypt", instance="b"}', value: 1}
          - {labels: '{alertname="DoorstepRequestsFailing"}', value: 1}
          - {labels: '{alertname="DoorstepPoolExhausted", instance="d"}', value: 1}
          - {labels: '{alertname="DoorstepProcessDown", instance="e"}', value: 1}

  - name: retention fails on every run, purging failed once, and a disk is full
    interval: 1m
    input_series:
      - {series: 'up{job="doorstep", instance="a"}', values: 1x40}
      - {series: 'doorstep_recording_up{instance="a"}', values: 1x30 0x9}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="a", chore="retention", outcome="succeeded"}', values: 1x40}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="a", chore="retention", outcome="failed"}', values: 0x4 300x35}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="b", chore="retention", outcome="failed"}', values: 0x19 1200x20}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="a", chore="purge", outcome="failed"}', values: 0x4 300x35}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="a", chore="purge", outcome="succeeded"}', values: 0x40}
      - {series: 'doorstep_chore_last_run_timestamp_seconds{instance="b", chore="purge", outcome="succeeded"}', values: 0x5 360x34}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
      - expr: count by (alertname, chore) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="DoorstepChoreFailing", chore="retention"}', value: 1}
          - {labels: '{alertname="DoorstepCannotRecord"}', value: 1}
