# The scrape job must be named agent-portal. What the portal reads from the database is the same
# from every instance, so it is taken with max; what the processes count is added up.
groups:
  - name: agent-portal
    rules:
      - alert: PortalDown
        expr: absent(up{job="agent-portal"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No instance of the portal answers on /metrics.

      - alert: PortalDatabaseAway
        expr: min(portal_database_up) == 0 unless max(portal_database_disk_full) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An instance cannot reach PostgreSQL, and answers 503.

      - alert: PortalDiskFull
        expr: max(portal_database_disk_full) == 1
        labels: {severity: critical}
        annotations:
          summary: The database's disk is full, so changes fail.

      - alert: PortalDiskFilling
        expr: >-
          min(portal_disk_free_bytes / portal_disk_bytes) < 0.1
          or min(predict_linear(portal_disk_free_bytes[1h], 4 * 3600)) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The data folder's disk has under 10% left, or will be full within four hours.

      - alert: PortalBackupLate
        expr: >-
          time() - max(portal_backup_timestamp_seconds) > 36 * 3600
          and max(portal_backup_daily) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No daily backup has been made and checked for 36 hours.

      - alert: PortalErrors
        expr: >-
          sum(rate(portal_http_requests_total{status=~"5..", route!~"/(healthz|readyz|metrics)"}[5m]))
          / sum(rate(portal_http_requests_total{route!~"/(healthz|readyz|metrics)"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail. Look for request.failed in the logs.

      - alert: PortalWorkerStopped
        # "unless", so that it also fires if no worker has ever run.
        expr: >-
          max(portal_database_up) == 1
          unless time() - max(portal_job_last_success_timestamp_seconds) < 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so no sign-in code leaves.

      - alert: PortalJobFailing
        expr: max by (name) (increase(portal_job_failures_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} keeps failing. Look for job.failed in the logs."

      - alert: PortalReaderBehind
        expr: max by (reader) (portal_reader_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Events have waited over five minutes for the {{ $labels.reader }} reader."

      - alert: PortalSmsHeld
        expr: max(notifications_sms_queue_held) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The SMS provider refuses the account or does not answer. See portal status.

      - alert: PortalSmsPartlyHeld
        expr: (max(notifications_sms_holds) > 0) unless (max(notifications_sms_queue_held) == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A provider is out of use, for everyone or for one company. See portal status.

      - alert: PortalSmsFailing
        # At least five, so that one wrong number on a quiet day is no news.
        expr: >-
          (sum(increase(notifications_sms_failed_total[1h])) >= 5)
          > 0.2 * sum(increase(notifications_sms_total{status!~"Queued|Cancelled"}[1h]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the last hour's SMS were refused or not delivered.

      - alert: PortalSmsLate
        expr: max(notifications_sms_queue_oldest_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An SMS has been due for over half an hour.

      - alert: PortalSmsLimitNear
        expr: max(notifications_sms_today) / max(notifications_sms_daily_limit) > 0.8
        labels: {severity: warning}
        annotations:
          summary: Over 80% of PORTAL_SMS_PER_DAY is used.
