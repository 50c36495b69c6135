groups:
  - name: uiscope-service
    rules:
      - alert: UiscopeDown
        expr: absent(up{job="uiscope"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The service does not answer, or refuses Prometheus's token.

      - alert: UiscopeStorageDown
        expr: min(uiscope_storage_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The index cannot be listed. The last snapshot is served, without its pictures.

      - alert: UiscopeFailing
        expr: |
          sum(rate(uiscope_responses_total{route=~"/(v1|views)/.*", status="500"}[10m]))
            / sum(rate(uiscope_responses_total{route=~"/(v1|views)/.*"}[10m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests end in a 500. The replicas' logs have the cause.

      - alert: UiscopeRefusing
        expr: |
          sum(rate(uiscope_responses_total{route=~"/(v1|views)/.*", status="503"}[10m]))
            / sum(rate(uiscope_responses_total{route=~"/(v1|views)/.*"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests get a 503. See /healthz, and raise max_replicas if a queue is full.

      - alert: UiscopeSlow
        expr: |
          histogram_quantile(0.95,
            sum by (route, le) (rate(uiscope_request_seconds_bucket{route=~"/(v1|views)/.*"}[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One request in twenty to {{ $labels.route }} takes over 5 seconds."

  # A run with nothing new commits nothing, so a snapshot's age says little. These ask kube-state-metrics.
  - name: uiscope-schedule
    rules:
      - alert: UiscopeReindexLate
        expr: |
          time() - (
            max(kube_cronjob_status_last_successful_time{cronjob="uiscope-reindex"})
              or max(kube_cronjob_created{cronjob="uiscope-reindex"})
          ) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: No re-index has succeeded for 6 hours. See the last Job's log, and the index's runs/.

      - alert: UiscopeGcLate
        expr: |
          time() - (
            max(kube_cronjob_status_last_successful_time{cronjob="uiscope-gc"})
              or max(kube_cronjob_created{cronjob="uiscope-gc"})
          ) > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: No gc has succeeded for 3 days, so removed apps keep their bytes.
