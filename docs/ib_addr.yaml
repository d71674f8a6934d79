# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB
---
name: ib_addr
protocol: genetlink-legacy
version: 1
uapi-header: rdma/ib_addr_netlink.h

doc: >-
  Ask the RDMA address resolver, and read what waits in it and what failed.
  A socket sees its own network namespace. Without CAP_NET_ADMIN there, it sees
  only requests of the effective user that opened it, and of processes in the
  reader's PID namespace.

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
  - name: failures-kept
    type: const
    doc: The most records of failures that the host keeps.
    value: 4096
  - name: max-rails
    type: const
    doc: The most rails whose failures are counted apart.
    value: 128
  - name: cgroup-size
    type: const
    doc: A longer path is cut, so that it fits with its NUL.
    value: 512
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
      - {name: no-device-route, doc: No route leads there by the caller's device.}
      - {name: link-local-silent, doc: Nobody answered for a link-local destination.}
      - {name: family-mismatch, doc: One address is IPv4 and the other IPv6.}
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
        doc: The source, in the form of dst unless the cause is family-mismatch.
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
          The process that made the request, in the reader's PID namespace.
          It is left out, with comm, if it never was in that.
      - name: comm
        type: string
        doc: The name of pid, if that still lived. It need not be UTF-8.
      - name: time-ns
        type: u64
        doc: >-
          CLOCK_REALTIME when the request ended (the latest, if count is
          above 1), or was dumped if it waits.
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
        doc: The RDMA device that has the source address or GID.
      - name: rdma-port
        type: u32
      - name: gid-index
        type: u32
        doc: The index that verbs gave, or else the source's, for RoCE v2 if it has both.
      - name: better-gid-index
        type: u32
        doc: >-
          With link-local-silent or family-mismatch, a routable RoCE v2 GID of
          that port and of the caller's namespace.
      - name: host-ifname
        type: string
        doc: >-
          The device of the initial namespace that ifindex is or is stacked on.
          Only with all.
      - name: netns
        type: u32
        doc: The inode number of the caller's network namespace.
      - name: netns-gone
        type: flag
        doc: That has been deleted, and its number may be another's by now.
      - name: uid
        type: u32
        doc: The caller's effective user, if the reader's user namespace maps it.
      - name: kernel
        type: flag
        doc: A kernel thread or a kernel ULP made the request. It has no uid.
      - name: cgroup
        type: string
        doc: >-
          The path of the process's cgroup, in the hierarchy where it is
          deepest. Only for a reader in the initial PID namespace. It need not
          be UTF-8.
      - name: id
        type: u64
        doc: The number of a failure's record. Its repeats have the same.
      - name: count
        type: u64
        doc: How many equal failures the record stands for.
      - name: first-time-ns
        type: u64
        doc: CLOCK_REALTIME when the first of those ended.
      - name: all
        type: flag
        doc: >-
          Ask about all namespaces. This needs CAP_NET_ADMIN, in the initial
          network and user namespaces.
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
        doc: Failures, by cause. Later versions may make it longer.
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
      - name: unconfirmed
        type: u64
        doc: Answers that came from a neighbour entry that was still STALE.
      - name: changed
        type: u64
        doc: Confirmations of a STALE entry that found another address.
      - name: lost
        type: u64
        doc: Failures that are no longer on record.
      - name: all
        type: flag
        doc: As for a request. Deleted namespaces count too.
  - name: rail
    doc: >-
      The failures of one origin on one rail. The rail without names has those
      that had no device of the host's, and those beyond max-rails.
    attributes:
      - name: ifname
        type: string
        doc: As host-ifname of a request.
      - name: rdma-device
        type: string
      - name: rdma-port
        type: u32
      - name: origin
        type: u32
        enum: origin
      - name: causes
        type: binary
        sub-type: u64
        doc: Failures, by cause.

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
                     hoplimit, lladdr, dgid, rdma-device, rdma-port, gid-index,
                     better-gid-index]
    - name: pending-get
      doc: >-
        The waiting requests. Each that waits for one next hop throughout the
        dump appears once.
      attribute-set: request
      dump:
        request: &all
          attributes: [all]
        reply:
          attributes: [dst, src, ifindex, timeout-ms, ifname, via, next-hop,
                       origin, pid, comm, time-ns, waited-ns, error, cause,
                       rdma-device, rdma-port, gid-index, better-gid-index,
                       host-ifname, netns, netns-gone, uid, kernel, cgroup]
    - name: failure-get
      doc: >-
        The failures on record, in the order of their IDs, or the one that has
        an ID. That gives ESRCH if it is gone or not the reader's to see.
      attribute-set: request
      do:
        request:
          attributes: [id, all]
        reply: &record
          attributes: [dst, src, ifindex, timeout-ms, ifname, via, next-hop,
                       origin, pid, comm, time-ns, waited-ns, error, cause,
                       rdma-device, rdma-port, gid-index, better-gid-index,
                       host-ifname, netns, netns-gone, uid, kernel, cgroup, id,
                       count, first-time-ns]
      dump:
        request: *all
        reply: *record
    - name: failure-ntf
      doc: >-
        A request has failed. It goes to the group failures in the caller's
        namespace, and its ID alone to all-failures in the initial one. Joining
        either needs CAP_NET_ADMIN. A listener may be in a container, so the
        caller is not named: ask failure-get for the ID.
      attribute-set: request
      event:
        attributes: [dst, src, ifindex, timeout-ms, ifname, via, next-hop,
                     origin, time-ns, waited-ns, error, cause, rdma-device,
                     rdma-port, gid-index, better-gid-index, netns, netns-gone,
                     id]
      mcgrp: failures
    - name: stats-get
      doc: The counters, since the module was loaded or the namespace was made.
      attribute-set: stats
      do:
        request: *all
        reply:
          attributes: [outcomes, causes, latency, latency-sum-ns, pending,
                       probes, unconfirmed, changed, lost]
    - name: rail-get
      doc: >-
        The failures of all namespaces since the module was loaded. Only in the
        initial network namespace.
      attribute-set: rail
      flags: [admin-perm]
      dump:
        reply:
          attributes: [ifname, rdma-device, rdma-port, origin, causes]

mcast-groups:
  list:
    - name: failures
    - name: all-failures
