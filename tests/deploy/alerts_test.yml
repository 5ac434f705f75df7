rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: a cell that goes silent and a first rollback raise one alert each, with two servers reporting
    interval: 1m
    input_series:
      - { series: 'up{job="weldloop", instance="a"}', values: 1x120 }
      - { series: 'weldloop_raw_bytes{instance="a"}', values: 9x120 }
      - { series: 'weldloop_agent_online{instance="a", group="g", cell="c", role="predictor"}', values: 1x79 0x40 }
      - { series: 'weldloop_agent_online{instance="b", group="g", cell="c", role="predictor"}', values: 1x79 0x40 }
      - { series: 'weldloop_rollouts{instance="a", stage="rolled_back"}', values: _x80 1x40 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 72m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS)
        eval_time: 92m
        exp_samples:
          - { labels: '{alertname="WeldloopAgentOffline"}', value: 1 }
          - { labels: '{alertname="WeldloopRolledBack"}', value: 1 }
