// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Start-up and shutdown order. redirect.c or linked.c lets the callers in. */
#define pr_fmt(fmt) "ib_addr: " fmt

#include "ahead.h"
#include "clock.h"
#include "courier.h"
#include "engine.h"
#include "genl.h"
#include "hop.h"
#include "netns.h"
#include "nl.h"
#include "owner.h"
#include "ports.h"
#include "solicit.h"
#include "startup.h"
#include "stats.h"
#include "table.h"

static bool published;

static void tell_operators(struct net *net, const struct ib_addr_record *failure)
{
	/* Pairs with ib_addr_publish(): the family is registered. */
	if (smp_load_acquire(&published))
		ib_addr_genl_notify(net, failure);
}

static int start_stats(void)
{
	return ib_addr_stats_init(tell_operators);
}

/* What outlives its waiters can go only when no alarm rings and no event comes. */
static void stop_waiting(void)
{
	ib_addr_hops_exit();
	ib_addr_owners_exit();
	ib_addr_table_exit();
}

/* In the order of starting. The index shows only namespaces that have their counters. */
static const struct part {
	const char *task;
	int (*start)(void);
	void (*stop)(void);
} parts[] = {
	{ "set up the counters", start_stats, ib_addr_stats_exit },
	{ "index the namespaces", ib_addr_netns_init, ib_addr_netns_exit },
	{ "register with ib_core", ib_addr_ports_init, ib_addr_ports_exit },
	{ "set up the hops", ib_addr_hops_init, stop_waiting },
	{ "start the courier", ib_addr_courier_init, ib_addr_courier_exit },
	{ "set up the clock", ib_addr_clock_init, ib_addr_clock_exit },
	{ "set up the engine", ib_addr_engine_init, ib_addr_engine_exit },
	{ "register for neighbour events", ib_addr_solicit_init, ib_addr_solicit_exit },
	{ "set up reading ahead", ib_addr_ahead_init, ib_addr_ahead_exit },
};

static size_t nr_started;

/* After ib_addr_inquiry_close(), and with no request left */
void ib_addr_stop(void)
{
	if (published)
		ib_addr_genl_exit();
	while (nr_started)
		parts[--nr_started].stop();
}

int ib_addr_start(void)
{
	int err;

	ib_addr_nl_init();
	ib_addr_table_init();

	for (; nr_started < ARRAY_SIZE(parts); nr_started++) {
		err = parts[nr_started].start();
		if (err) {
			pr_err("cannot %s: %pe\n", parts[nr_started].task, ERR_PTR(err));
			ib_addr_stop();
			return err;
		}
	}
	return 0;
}

/*
 * The last step of a load. A dump that is open pins the module, but a load that
 * fails frees it all the same, so nothing may fail after this.
 */
int ib_addr_publish(void)
{
	int err = ib_addr_genl_init();

	if (err) {
		pr_err("cannot register the netlink family: %pe\n", ERR_PTR(err));
		return err;
	}
	/* Pairs with tell_operators(). */
	smp_store_release(&published, true);
	return 0;
}
