# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB
---
name: ib_addr
protocol: genetlink-legacy
version: 1
uapi-header: rdma/ib_addr_netlink.h

doc: >-
  Ask the RDMA address resolver, and read what waits in it and what failed.
  A socket sees only its own network namespace.

definitions:
  - name: latency-buckets
    type: const
    value: 26
  - name: default-timeout-ms
    type: const
    value: 2000
  - name: max-timeout-ms
    type: const
    value: 600000
  - name: ls-seq-mark
    type: const
    doc: Set in the sequence number of each question that ib_addr sends to the RDMA LS group.
    value: 0x80000000
  - name: origin
    type: enum
    doc: Who made a request.
    entries:
      - {name: cm, doc: rdma_cm or ib_cm.}
      - {name: verbs, doc: Modifying a QP or creating an address handle.}
      - {name: client, doc: A module that registered a struct rdma_addr_client.}
      - {name: ibaddr, doc: The resolve operation of this family.}
  - name: outcome
    type: enum
    doc: How a request ended.
    entries:
      - {name: immediate, doc: Resolved by its first attempt.}
      - {name: waited, doc: Resolved after a wait.}
      - {name: failed, doc: Ended with an error and a cause.}
      - {name: cancelled, doc: Withdrawn or handed to ib_core while it waited.}
  - name: cause
    type: enum
    doc: Why a request failed, or what a waiting one would fail with now.
    entries:
      - {name: none, doc: It succeeded or was cut short by unloading.}
      - {name: invalid, doc: The arguments do not make a question.}
      - {name: no-memory, doc: An allocation failed.}
      - {name: over-limit, doc: max_pending of its owner's were waiting already.}
      - {name: no-route, doc: No route leads to the destination.}
      - {name: route-rejects, doc: A route or a rule forbids it.}
      - {name: no-source, doc: The source is not this host's or none suits.}
      - {name: no-owner, doc: The route is local but no device has the address.}
      - {name: link-down, doc: The device is down or has no carrier.}
      - {name: device-gone, doc: The device is no longer in the namespace.}
      - {name: table-full, doc: The neighbour table had no room.}
      - {name: neighbour-silent, doc: The peer did not answer ARP or ND.}
      - {name: gateway-silent, doc: The gateway did not answer ARP or ND.}
      - {name: no-responder, doc: Nobody listens on the RDMA netlink LS group.}
      - {name: responder-refused, doc: A listener refused and none answered.}
      - {name: responder-silent, doc: No listener replied.}
      - {name: no-port, doc: No InfiniBand port suits an AF_IB destination.}
  - name: via
    type: enum
    doc: The kind of route.
    entries:
      - {name: none, doc: No route was found.}
      - {name: local, doc: The destination is this host.}
      - {name: link, doc: The destination is a neighbour.}
      - {name: gateway, doc: The frames go to an IP router.}
      - {name: ib-router, doc: User space is asked for the destination's GID.}

attribute-sets:
  - name: request
    doc: What is not known about a request is left out.
    attributes:
      - name: pad
        type: pad
      - name: dst
        type: binary
        doc: An IPv4 address in 4 bytes, or an IPv6 address or a GID in 16.
        checks: {max-len: 16}
      - name: src
        type: binary
        doc: The source, in the form of dst.
        checks: {max-len: 16}
      - name: ifindex
        type: u32
        doc: The device to insist on, or the one that was used.
      - name: timeout-ms
        type: u32
        doc: How long the request may wait. The default is 2000.
        checks: {max: max-timeout-ms}
      - name: ifname
        type: string
        doc: The name of ifindex. It need not be UTF-8.
      - name: via
        type: u32
        enum: via
      - name: next-hop
        type: binary
        doc: Whose address is asked for. An IPv4 route may have an IPv6 one.
      - name: origin
        type: u32
        enum: origin
      - name: pid
        type: u32
        doc: >-
          The process that made the request. A dump gives it in the reader's
          PID namespace, and a notification in the initial one.
      - name: comm
        type: string
        doc: The name of pid, if that still lived. It need not be UTF-8.
      - name: time-ns
        type: u64
        doc: CLOCK_REALTIME when the request ended, or was dumped if it waits.
      - name: waited-ns
        type: u64
        doc: How long it had waited by time-ns.
      - name: error
        type: u32
        doc: The caller's errno, positive, or 0.
      - name: cause
        type: u32
        enum: cause
      - name: nud-state
        type: u32
        doc: The neighbour's NUD_* state at the last attempt.
      - name: hoplimit
        type: u32
      - name: lladdr
        type: binary
        display-hint: mac
        doc: The answer, unless the device is an InfiniBand one.
      - name: dgid
        type: binary
        display-hint: ipv6
        doc: The answer on InfiniBand.
      - name: rdma-device
        type: string
        doc: The RDMA device that has the source address.
      - name: rdma-port
        type: u32
  - name: stats
    attributes:
      - name: pad
        type: pad
      - name: outcomes
        type: binary
        sub-type: u64
        doc: Requests that ended, in a row of outcomes for each origin.
      - name: causes
        type: binary
        sub-type: u64
        doc: Failures, by cause.
      - name: latency
        type: binary
        sub-type: u64
        doc: >-
          Waits that ended in success or failure. Each is in the first bucket n
          for which it is under 2^n microseconds, or else in the last.
      - name: latency-sum-ns
        type: u64
        doc: The sum of those waits.
      - name: pending
        type: u64
        doc: Requests that are waiting.
      - name: probes
        type: u64
        doc: ARP and ND probes sent on top of the kernel's own.

operations:
  list:
    - name: resolve
      doc: >-
        Start a request, and return at once. Unless the message is refused,
        one resolve-ntf follows.
      attribute-set: request
      flags: [admin-perm]
      do:
        request:
          attributes: [dst, src, ifindex, timeout-ms]
    - name: resolve-ntf
      doc: >-
        The result of a resolve, unicast with its sequence number. Results come
        in any order, and one that the socket has no room for is lost.
      attribute-set: request
      event:
        attributes: [dst, src, ifindex, timeout-ms, ifname, via, next-hop,
                     origin, time-ns, waited-ns, error, cause, nud-state,
                     hoplimit, lladdr, dgid, rdma-device, rdma-port]
    - name: pending-get
      doc: >-
        The waiting requests. Each that waits for one next hop throughout the
        dump appears once.
      attribute-set: request
      flags: [uns-admin-perm]
      dump:
        reply: &record
          attributes: [dst, src, ifindex, timeout-ms, ifname, via, next-hop,
                       origin, pid, comm, time-ns, waited-ns, error, cause]
    - name: failure-get
      doc: >-
        The latest 1024 failures of origin ibaddr and the latest 1024 of all
        others, oldest first.
      attribute-set: request
      flags: [uns-admin-perm]
      dump:
        reply: *record
    - name: failure-ntf
      doc: A request has failed. Joining the group needs CAP_NET_ADMIN.
      notify: failure-get
      mcgrp: failures
    - name: stats-get
      doc: The counters, since the module was loaded or the namespace was made.
      attribute-set: stats
      do:
        reply:
          attributes: [outcomes, causes, latency, latency-sum-ns, pending,
                       probes]

mcast-groups:
  list:
    - name: failures
