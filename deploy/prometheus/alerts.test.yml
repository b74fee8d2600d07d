# promtool test rules alerts.test.yml
# Each test is healthy at first. It lists all that fires, so no other alert may.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one instance of two is enough
    interval: 1m
    input_series:
      - {series: 'up{job="agent-portal", instance="a"}', values: 0x20}
      - {series: 'up{job="agent-portal", instance="b"}', values: 1x10 0x10}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, name, reader) (ALERTS{alertstate="firing"})', eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortalDown"}', value: 1}]

  - name: a lost database is not also a stopped worker
    interval: 1m
    input_series:
      - &up {series: 'up{job="agent-portal"}', values: 1x40}
      - {series: portal_database_up, values: 1x10 0x10}
      - {series: portal_job_last_success_timestamp_seconds, values: 0+60x10 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortalDatabaseAway"}', value: 1}]

  - name: health checks do not water down the share of errors
    interval: 1m
    input_series:
      - *up
      - {series: 'portal_http_requests_total{route="/healthz", status="200"}', values: 0+1000x30}
      - {series: 'portal_http_requests_total{route="/", status="200"}', values: 0+100x30}
      - {series: 'portal_http_requests_total{route="/", status="500"}', values: 0+1x10 20+10x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="PortalErrors"}', value: 1}]

  - name: a worker stops, and a job that is no longer set up does not count
    interval: 1m
    input_series:
      - *up
      - {series: portal_database_up, values: 1x20}
      - {series: 'portal_job_last_success_timestamp_seconds{name="publish-to-kafka"}', values: 0x20}
      - {series: 'portal_job_last_success_timestamp_seconds{name="send-codes"}', values: 0+60x10 600x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples: &stopped [{labels: '{alertname="PortalWorkerStopped"}', value: 1}]

  - name: no worker has ever run
    interval: 1m
    input_series:
      - *up
      - {series: portal_database_up, values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - {expr: *firing, eval_time: 10m, exp_samples: *stopped}

  - name: one failure is let pass, and two instances give one alert
    interval: 1m
    input_series:
      - *up
      - {series: 'portal_job_failures_total{name="check-sms", instance="a"}', values: 0 1x30}
      - {series: 'portal_job_failures_total{name="clean-up", instance="a"}', values: 0x10 0+60x20}
      - {series: 'portal_job_failures_total{name="clean-up", instance="b"}', values: 0x10 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m}
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="PortalJobFailing", name="clean-up"}', value: 1}]

  - name: the lag that two instances report is not added up
    interval: 1m
    input_series:
      - *up
      - {series: 'portal_reader_lag_seconds{reader="webhooks", instance="a"}', values: 200x20}
      - {series: 'portal_reader_lag_seconds{reader="webhooks", instance="b"}', values: 200x20}
      - {series: 'portal_reader_lag_seconds{reader="kafka", instance="a"}', values: 0+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortalReaderBehind", reader="kafka"}', value: 1}]

  - name: the provider refuses, and the queue grows old
    interval: 1m
    input_series:
      - *up
      - {series: notifications_sms_queue_held, values: 0x5 1x35}
      - {series: notifications_sms_holds, values: 0x5 1x35}
      - {series: notifications_sms_queue_oldest_seconds, values: 0+60x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PortalSmsHeld"}', value: 1}
          - {labels: '{alertname="PortalSmsLate"}', value: 1}

  - name: the second provider has taken over
    interval: 1m
    input_series:
      - *up
      - {series: notifications_sms_queue_held, values: 0x30}
      - {series: notifications_sms_holds, values: 0 1 1 0x6 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="PortalSmsPartlyHeld"}', value: 1}]

  - name: a tenth fail, and then half; waiting ones do not thin the share
    interval: 1m
    input_series:
      - *up
      - {series: 'notifications_sms_total{kind="Invitation", status="Sent"}', values: 0+10x40}
      - {series: 'notifications_sms_total{kind="Invitation", status="Queued"}', values: 0+100x40}
      - {series: notifications_sms_failed_total, values: 0+1x20 25+5x19}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 40m
        exp_samples: [{labels: '{alertname="PortalSmsFailing"}', value: 1}]

  - name: two wrong numbers on a quiet day
    interval: 1m
    input_series:
      - *up
      - {series: 'notifications_sms_total{kind="Invitation", status="Failed"}', values: 0x5 2x25}
      - {series: notifications_sms_failed_total, values: 0x5 2x25}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}

  - name: the day's SMS run out
    interval: 1m
    input_series:
      - *up
      - {series: notifications_sms_today, values: 0+10x10}
      - {series: notifications_sms_daily_limit, values: 100x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m}
      - expr: *firing
        eval_time: 9m
        exp_samples: [{labels: '{alertname="PortalSmsLimitNear"}', value: 1}]

  - name: a full disk is not also a lost database
    interval: 1m
    input_series:
      - *up
      - {series: portal_database_up, values: 1x10 0x10}
      - {series: portal_database_disk_full, values: 0x10 1x10}
      - {series: portal_job_last_success_timestamp_seconds, values: 0+60x10 600x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="PortalDiskFull"}', value: 1}]

  - name: little of the disk is left
    interval: 1m
    input_series:
      - &long_up {series: 'up{job="agent-portal"}', values: 1x2400}
      - {series: portal_disk_bytes, values: 1000x200}
      - {series: portal_disk_free_bytes, values: 101x100 99x100}
    promql_expr_test:
      - {expr: *firing, eval_time: 110m}
      - expr: *firing
        eval_time: 120m
        exp_samples: &filling [{labels: '{alertname="PortalDiskFilling"}', value: 1}]

  - name: the disk is half free but fills fast
    interval: 1m
    input_series:
      - *long_up
      - {series: portal_disk_bytes, values: 1000x200}
      - {series: portal_disk_free_bytes, values: 900x100 900-5x100}
    promql_expr_test:
      - {expr: *firing, eval_time: 110m}
      - {expr: *firing, eval_time: 170m, exp_samples: *filling}

  - name: the daily backup stops
    interval: 1m
    input_series:
      - *long_up
      - {series: portal_backup_daily, values: 1x2400}
      - {series: portal_backup_timestamp_seconds, values: 60x2400}
    promql_expr_test:
      - {expr: *firing, eval_time: 36h}
      - expr: *firing
        eval_time: 38h
        exp_samples: [{labels: '{alertname="PortalBackupLate"}', value: 1}]

  - name: backups are made some other way
    interval: 1m
    input_series:
      - *long_up
      - {series: portal_backup_daily, values: 0x2400}
      - {series: portal_backup_timestamp_seconds, values: 0x2400}
    promql_expr_test:
      - {expr: *firing, eval_time: 38h}
