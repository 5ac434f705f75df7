# For a scrape job named weldloop. Every server reports the same fleet, hence the max by (...).
groups:
  - name: weldloop
    rules:
      - alert: WeldloopServerDown
        expr: up{job="weldloop"} == 0 or absent(up{job="weldloop"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A server or its database does not answer. Cells keep predicting, and spool their records.
      - alert: WeldloopServerErrors
        expr: sum by (instance) (rate(weldloop_replies_total{status="5xx"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps failing requests. See its log."
      - alert: WeldloopCertificateExpiring
        expr: weldloop_certificate_days_left < 30
        labels: { severity: warning }
        annotations:
          summary: The certificate has {{ $value }} days left. See weldloop-server rotate certificate.
      - alert: WeldloopAgentOffline
        expr: max by (group, cell, role) (weldloop_agent_online) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.cell }} is not reporting.
      - alert: WeldloopAgentFault
        expr: max by (group, cell, role) (weldloop_agent_faults) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.cell }} has a fault. The console names it.
      - alert: WeldloopBacklog
        expr: max by (group, cell, role) (weldloop_agent_waiting_records and weldloop_agent_online == 1) > 60000
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.cell }} is not catching up with its spool.
      - alert: WeldloopRecordsDropped
        expr: max by (group, cell, role) (delta(weldloop_agent_dropped_records[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.role }} of {{ $labels.cell }} is losing records. Check its input and its disk.
      - alert: WeldloopTrainerBehind
        expr: max(min_over_time(weldloop_pending_runs[15m])) > 0 and max(delta(weldloop_pending_runs[15m])) >= 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Welds are waiting for a trainer. Is one running?
      - alert: WeldloopRoundFailed
        expr: sum(max by (state) (weldloop_jobs{state=~"failed|parked"})) > (sum(max by (state) (weldloop_jobs{state=~"failed|parked"} offset 1h)) or 0 * max(weldloop_raw_bytes offset 1h))
        labels: { severity: warning }
        annotations:
          summary: A learning round has failed in the last hour. See weldloop job list.
      - alert: WeldloopRolledBack
        expr: max(weldloop_rollouts{stage="rolled_back"}) > (max(weldloop_rollouts{stage="rolled_back"} offset 1h) or 0 * max(weldloop_raw_bytes offset 1h))
        labels: { severity: warning }
        annotations:
          summary: A release was rolled back in the last hour. See weldloop rollout list.
