# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Alerts on the output of "ibaddr --all stats prometheus". The thresholds are starting points.
groups:
  - name: ib_addr
    rules:
      # A series appears with its first failure, which increase() alone would miss.
      - record: ib_addr:device_failures:increase10m
        expr: >-
          (
            ib_addr_device_failures_total{origin!="ibaddr"}
            unless ib_addr_device_failures_total offset 10m
            and on (instance) ib_addr_pending_requests offset 10m
          )
          or increase(ib_addr_device_failures_total{origin!="ibaddr"}[10m])

      - alert: RdmaRailFailing
        expr: >-
          sum by (instance, device, rdma_device, cause) (
            ib_addr:device_failures:increase10m{
              cause=~"link-down|device-gone|gateway-silent|no-device-route"}
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.cause }} on {{ $labels.device }}"

      # A few silent peers are those peers' trouble. Many on one rail are the rail's.
      - alert: RdmaPeersSilent
        expr: >-
          sum by (instance, device, rdma_device) (
            ib_addr:device_failures:increase10m{cause="neighbour-silent"}
          ) > 50
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: peers do not answer on {{ $labels.device }}"

      - alert: RdmaWrongGidIndex
        expr: >-
          sum by (instance, rdma_device) (
            ib_addr:device_failures:increase10m{cause=~"family-mismatch|link-local-silent"}
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: a job may use the wrong GID of {{ $labels.rdma_device }}"

      - alert: RdmaNeighbourTableFull
        expr: increase(ib_addr_failures_total{cause="table-full"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: raise gc_thresh3 and gc_thresh2"

      - alert: RdmaMacsChanging
        expr: increase(ib_addr_changed_macs_total[1h]) > 100
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }}: peers keep changing their MACs, or share addresses"
