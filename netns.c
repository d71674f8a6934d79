// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An index of the namespaces, so that finding one takes no walk over thousands. */
#include <linux/xarray.h>

#include "netns.h"

static DEFINE_XARRAY(namespaces);

/* Under the RCU read lock. Return: NULL once the namespace is on its way out. */
struct net *ib_addr_find_net(u64 cookie)
{
	return xa_load(&namespaces, cookie);
}

/* Under the RCU read lock. Return: the hop's device, or NULL if it is gone. */
struct net_device *ib_addr_find_dev(const struct ib_addr_hop_id *id)
{
	struct net *net = ib_addr_find_net(id->net_cookie);

	return net ? dev_get_by_index_rcu(net, id->ifindex) : NULL;
}

static int __net_init add_net(struct net *net)
{
	return xa_insert(&namespaces, ib_addr_net_cookie(net), net, GFP_KERNEL);
}

/* An RCU grace period follows before anything in the namespace is torn down. */
static void __net_exit remove_net(struct net *net)
{
	xa_erase(&namespaces, ib_addr_net_cookie(net));
}

static struct pernet_operations netns_ops = {
	.init = add_net,
	.pre_exit = remove_net,
};

int ib_addr_netns_init(void)
{
	return register_pernet_subsys(&netns_ops);
}

void ib_addr_netns_exit(void)
{
	unregister_pernet_subsys(&netns_ops);
}
