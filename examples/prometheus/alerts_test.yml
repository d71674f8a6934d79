# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# For "promtool test rules"
rule_files: [alerts.yml]
tests:
  - name: One failure raises the alert, for ten minutes, and on its own rail alone
    interval: 1m
    input_series:
      - series: ib_addr_pending_requests{instance="n1"}
        values: 0x40
      - series: ib_addr_device_failures_total{instance="n1",device="eth1",origin="verbs",cause="link-down"}
        values: _x20 1x20
      - series: ib_addr_device_failures_total{instance="n1",device="eth2",origin="verbs",cause="link-down"}
        values: 7x40
      - series: ib_addr_device_failures_total{instance="n1",device="eth3",origin="ibaddr",cause="link-down"}
        values: 0+1x40
    alert_rule_test:
      - {eval_time: 5m, alertname: RdmaRailFailing}
      - eval_time: 22m
        alertname: RdmaRailFailing
        exp_alerts:
          - exp_labels: {instance: n1, device: eth1, cause: link-down, severity: critical}
            exp_annotations: {summary: "n1: link-down on eth1"}
      - {eval_time: 35m, alertname: RdmaRailFailing}
