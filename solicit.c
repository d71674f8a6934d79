// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a probe is for a neighbour, and what a change of its entry means for the hop. */
#include <linux/notifier.h>
#include <net/netevent.h>

#include "frame.h"
#include "netns.h"
#include "route.h"
#include "solicit.h"
#include "stats.h"
#include "table.h"
#include <trace/events/ib_addr.h>

/* Tell the entry's hop, if it has one, how the entry stands. */
void ib_addr_solicit_news(struct neighbour *n)
{
	u8 lladdr[MAX_ADDR_LEN], state;
	unsigned long updated;
	struct ib_addr_hop_id id;
	struct ib_addr_hop *hop;
	bool doubted;

	ib_addr_table_read_id(n, &id);

	/* A flushed entry calls itself NOARP. */
	read_lock_bh(&n->lock);
	state = n->dead ? NUD_NONE : n->nud_state;
	updated = n->updated;
	memcpy(lladdr, n->ha, sizeof(lladdr));
	read_unlock_bh(&n->lock);

	if (state & NUD_VALID)
		ib_addr_table_saw_answer();

	ib_addr_take_lock();
	hop = ib_addr_hop_find_locked(&id);
	doubted = hop && ib_addr_hop_doubts(hop->probe.state);
	if (hop && state == NUD_FAILED)
		ib_addr_hop_failed_locked(hop);

	/* Silence is no answer. But a doubted entry that is gone has nothing left to confirm. */
	if (!hop || !(doubted || state & NUD_VALID) ||
	    (doubted && state == NUD_STALE && !memcmp(lladdr, hop->probe.lladdr, sizeof(lladdr))))
		goto unlock;

	if (doubted && state & NUD_VALID && memcmp(lladdr, hop->probe.lladdr, sizeof(lladdr)))
		this_cpu_inc(ib_addr_counters(dev_net(n->dev))->changed);

	/* The entry may be gone again before a waiter gets to read it. */
	if (state & NUD_VALID)
		memcpy(hop->probe.lladdr, lladdr, sizeof(lladdr));
	if (doubted && state == NUD_REACHABLE)
		ib_addr_table_borrow_locked(&id, hop->stale_since, updated);
	if (state == NUD_REACHABLE)
		ib_addr_hop_heard_locked(hop);
	ib_addr_hop_answer_locked(hop);
unlock:
	ib_addr_drop_lock();
}

/* The kernel sweeps such entries out by the thousand, and each was news when it failed. */
static bool is_swept(const struct neighbour *n)
{
	/* An entry that dies meanwhile raises another event. */
	return data_race(n->dead && !(n->nud_state & NUD_VALID));
}

static int neigh_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct neighbour *n = data;

	if (event == NETEVENT_NEIGH_UPDATE) {
		if (!ib_addr_hops_idle() && !is_swept(n))
			ib_addr_solicit_news(n);
		ib_addr_table_give_way(n->tbl);
	}
	return NOTIFY_DONE;
}

/* IPv6 shuns a router while its entry is FAILED, so asking one has to end in that state. */
static bool is_ipv6_router(const struct neighbour *n, const struct ib_addr_probe *probe)
{
	/* One bit, which the peer may change at any time anyway */
	bool advertised = data_race(n->flags) & NTF_ROUTER;

	return probe->id.protocol == IB_ADDR_ND && (probe->gateway || advertised);
}

static bool is_unicast(const struct ib_addr_probe *probe)
{
	return probe->kind == PROBE_FREE || probe->kind == PROBE_AHEAD;
}

static bool is_first(const struct ib_addr_probe *probe)
{
	return probe->no_room || probe->state == HOP_NO_ENTRY;
}

/*
 * Without accept_local, our other ports discard an ARP request from an address
 * of ours. They answer one from 0.0.0.0.
 *
 * Return: whether @src is of more use than the source of the kernel's probes.
 */
static bool choose_source(struct neighbour *n, const struct ib_addr_probe *probe,
			  struct in6_addr *src)
{
	/* The search is dear, and if the entry's type is out of date, broadcasts follow. */
	bool search = !is_unicast(probe) || n->type == RTN_LOCAL;

	if (probe->id.protocol != IB_ADDR_ARP || !search ||
	    !ib_addr_find_sibling(n->dev, &probe->id.addr))
		return ib_addr_frame_source(n, &probe->src, src);

	ipv6_addr_set_v4mapped(htonl(INADDR_ANY), src);
	return true;
}

static int ask(struct neighbour *n, const struct ib_addr_probe *probe)
{
	bool doubted = ib_addr_hop_doubts(probe->state);
	u8 state = READ_ONCE(n->nud_state);
	struct in6_addr src;
	bool own_source;

	/* Some changes raise no event, such as the kernel's starting its own check. */
	if (doubted ? state != NUD_STALE : state & NUD_VALID) {
		ib_addr_solicit_news(n);
		return 0;
	}

	if (!doubted && state != NUD_INCOMPLETE) {
		bool router = is_ipv6_router(n, probe);

		/* And only the kernel can ask a daemon. */
		if ((router || NEIGH_VAR(n->parms, APP_PROBES) > 0) &&
		    ib_addr_table_may_ask_again(n->tbl)) {
			trace_ib_addr_solicit(&probe->id, false);
			neigh_event_send(n, NULL);
			return NEIGH_VAR(n->parms, MCAST_PROBES);
		}
		if (router && state == NUD_FAILED)
			return 0;
		ib_addr_table_listen(n, is_first(probe));
	}
	if (!ib_addr_may_probe(n))
		return 0;

	/* The kernel is asking once a second itself. */
	own_source = choose_source(n, probe, &src);
	if (state == NUD_INCOMPLETE && probe->kind == PROBE_LATE && !own_source)
		return 0;

	trace_ib_addr_solicit(&probe->id, true);
	this_cpu_inc(ib_addr_counters(dev_net(n->dev))->probes);
	ib_addr_frame_send(n, &src, is_unicast(probe) ? probe->lladdr : NULL);
	return 1;
}

static int send_probe(const struct ib_addr_probe *probe, struct neighbour *entry)
{
	struct net_device *dev = entry ? entry->dev : ib_addr_find_dev(&probe->id);
	struct neighbour *n;
	int frames;

	if (!dev || !netif_running(dev))
		return 0;
	if (entry)
		return ask(entry, probe);

	n = ib_addr_table_find(&probe->id, dev);
	if (!n && !ib_addr_hop_doubts(probe->state))
		n = ib_addr_table_add(&probe->id, dev, is_first(probe));
	if (IS_ERR_OR_NULL(n))
		return n ? -ENOBUFS : 0;

	frames = ask(n, probe);
	neigh_release(n);
	return frames;
}

const struct ib_addr_hop_ops ib_addr_solicit_ops = {
	.send = send_probe,
};

static struct notifier_block neigh_notifier = {
	.notifier_call = neigh_event,
};

int ib_addr_solicit_init(void)
{
	return register_netevent_notifier(&neigh_notifier);
}

void ib_addr_solicit_exit(void)
{
	unregister_netevent_notifier(&neigh_notifier);
}
