// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Start-up and shutdown order. redirect.c or linked.c lets the callers in. */
#define pr_fmt(fmt) "ib_addr: " fmt

#include "addr.h"

static bool published;

static void tell_operators(struct net *net, const struct ib_addr_record *failure)
{
	/* Pairs with ib_addr_publish(): the family is registered. */
	if (smp_load_acquire(&published))
		ib_addr_control_notify(net, failure);
}

int ib_addr_start(void)
{
	int err;

	ib_addr_nl_init();

	err = ib_addr_stats_init(tell_operators);
	if (err) {
		pr_err("cannot set up the counters: %pe\n", ERR_PTR(err));
		return err;
	}
	err = ib_addr_gid_init();
	if (err) {
		pr_err("cannot register with ib_core: %pe\n", ERR_PTR(err));
		goto stop_stats;
	}
	err = ib_addr_engine_init();
	if (err) {
		pr_err("cannot set up the engine: %pe\n", ERR_PTR(err));
		goto stop_gid;
	}
	err = ib_addr_neigh_init();
	if (err) {
		pr_err("cannot register for neighbour events: %pe\n", ERR_PTR(err));
		goto stop_engine;
	}
	return 0;

stop_engine:
	ib_addr_engine_exit();
stop_gid:
	ib_addr_gid_exit();
stop_stats:
	ib_addr_stats_exit();
	return err;
}

/*
 * The last step of a load. A dump that is open pins the module, but a load that
 * fails frees it all the same, so nothing may fail after this.
 */
int ib_addr_publish(void)
{
	int err = ib_addr_control_init();

	if (err) {
		pr_err("cannot register the netlink family: %pe\n", ERR_PTR(err));
		return err;
	}
	/* Pairs with tell_operators(). */
	smp_store_release(&published, true);
	return 0;
}

/* After ib_addr_control_close(), and with no request left */
void ib_addr_stop(void)
{
	if (published)
		ib_addr_control_exit();
	ib_addr_neigh_exit();
	ib_addr_engine_exit();
	ib_addr_gid_exit();
	ib_addr_stats_exit();
}
