// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Let rxe receive on a device in a VRF. An adapter takes its frames before the IP
 * stack sees them. rxe gets them afterwards, when they seem to come from the VRF.
 */
#include <linux/module.h>
#include <linux/netfilter.h>
#include <net/ip.h>
#include <net/ipv6.h>

static unsigned int restore_device(void *priv, struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	int port = state->pf == NFPROTO_IPV4 ? inet_sdif(skb) : inet6_sdif(skb);
	u8 protocol = state->pf == NFPROTO_IPV4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr;

	if (port && protocol == IPPROTO_UDP)
		skb->dev = dev_get_by_index_rcu(state->net, port) ?: skb->dev;
	return NF_ACCEPT;
}

static const struct nf_hook_ops hooks[] = {
	{ .hook = restore_device, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_IN },
	{ .hook = restore_device, .pf = NFPROTO_IPV6, .hooknum = NF_INET_LOCAL_IN },
};

static int __init rxe_vrf_init(void)
{
	return nf_register_net_hooks(&init_net, hooks, ARRAY_SIZE(hooks));
}
module_init(rxe_vrf_init);

static void __exit rxe_vrf_exit(void)
{
	nf_unregister_net_hooks(&init_net, hooks, ARRAY_SIZE(hooks));
}
module_exit(rxe_vrf_exit);

MODULE_DESCRIPTION("Software RoCE in VRFs, for tests");
MODULE_LICENSE("Dual BSD/GPL");
