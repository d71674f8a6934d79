/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Network namespaces, by the cookie that stands for one between attempts. */
#ifndef _IB_ADDR_NETNS_H
#define _IB_ADDR_NETNS_H

#include <net/ip6_fib.h>
#include <net/net_namespace.h>

#include "addr.h"

/* A number that changes when the routes, rules or addresses of @net do */
static inline u32 ib_addr_routes_generation(const struct net *net)
{
	u32 sum = rt_genid_ipv4(net);

#if IS_ENABLED(CONFIG_IPV6)
	if (net->ipv6.rt6_stats) {
		sum += atomic_read(&net->ipv6.fib6_sernum);
		/* A deletion takes no new serial number. A torn count only brings on a sweep. */
		sum += data_race(net->ipv6.rt6_stats->fib_discarded_routes);
	}
#endif
	return sum;
}

int ib_addr_netns_init(void);
void ib_addr_netns_exit(void);
struct net *ib_addr_find_net(u64 cookie);
struct net_device *ib_addr_find_dev(const struct ib_addr_hop_id *id);

#endif /* _IB_ADDR_NETNS_H */
