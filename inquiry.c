// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An inquiry is a resolve for a netlink socket, which gets the result as a
 * notification. It ends early if the socket is closed.
 */
#include <linux/if_arp.h>
#include <net/sock.h>

#include "engine.h"
#include "inquiry.h"
#include "message.h"

/* A socket with inquiries under way */
struct asker {
	struct list_head link;
	struct list_head inquiries;
	struct sock *sk;
};

struct inquiry {
	struct ib_addr_finding finding;
	struct asker *asker;
	struct list_head link;
	u32 portid;
	u32 seq;
};

static const struct genl_family *family;
static struct rdma_addr_client client;

/* Covers the askers and their lists. It is taken before ib_addr_lock. */
static DEFINE_MUTEX(askers_lock);
static LIST_HEAD(askers);

static int enlist(struct inquiry *inquiry, struct sock *sk)
{
	struct asker *asker;

	mutex_lock(&askers_lock);
	list_for_each_entry(asker, &askers, link)
		if (asker->sk == sk)
			goto found;

	asker = kmalloc(sizeof(*asker), GFP_KERNEL_ACCOUNT);
	if (!asker)
		goto unlock;
	sock_hold(sk);
	asker->sk = sk;
	INIT_LIST_HEAD(&asker->inquiries);
	list_add(&asker->link, &askers);
found:
	inquiry->asker = asker;
	list_add_tail(&inquiry->link, &asker->inquiries);
unlock:
	mutex_unlock(&askers_lock);
	return asker ? 0 : -ENOMEM;
}

static void delist(struct inquiry *inquiry)
{
	struct asker *asker = inquiry->asker;

	mutex_lock(&askers_lock);
	list_del(&inquiry->link);
	if (list_empty(&asker->inquiries)) {
		list_del(&asker->link);
		sock_put(asker->sk);
		kfree(asker);
	}
	mutex_unlock(&askers_lock);
}

/* The event names only a port, which may be somebody else's by now. */
static int socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *notify = data;
	struct inquiry *inquiry;
	struct asker *asker;

	if (event != NETLINK_URELEASE || notify->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;

	mutex_lock(&askers_lock);
	list_for_each_entry(asker, &askers, link) {
		if (!sock_flag(asker->sk, SOCK_DEAD))
			continue;
		list_for_each_entry(inquiry, &asker->inquiries, link) {
			ib_addr_abort(&client, &inquiry->finding.addr);
			cond_resched();
		}
	}
	mutex_unlock(&askers_lock);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = {
	.notifier_call = socket_closed,
};

static int put_result(struct sk_buff *skb, const struct ib_addr_finding *finding)
{
	const struct rdma_dev_addr *addr = &finding->addr;
	struct ib_addr_record record;

	rcu_read_lock();
	ib_addr_record_result(&record, &finding->facts, addr->net);
	rcu_read_unlock();

	if (ib_addr_message_put(skb, &record) ||
	    (finding->nud_state >= 0 &&
	     nla_put_u32(skb, IB_ADDR_A_REQUEST_NUD_STATE, finding->nud_state)))
		return -EMSGSIZE;
	if (finding->facts.error)
		return 0;

	if (nla_put_u32(skb, IB_ADDR_A_REQUEST_HOPLIMIT, addr->hoplimit))
		return -EMSGSIZE;
	if (addr->dev_type == ARPHRD_INFINIBAND)
		return nla_put(skb, IB_ADDR_A_REQUEST_DGID, sizeof(union ib_gid),
			       addr->dst_dev_addr + IB_ADDR_GID_OFFSET);
	return nla_put(skb, IB_ADDR_A_REQUEST_LLADDR, ETH_ALEN, addr->dst_dev_addr);
}

static void end_inquiry(int status, struct sockaddr *src, struct rdma_dev_addr *addr,
			void *context)
{
	struct inquiry *inquiry = context;
	struct sk_buff *skb = NULL;
	void *header = NULL;

	inquiry->finding.facts.error = -status;

	/* Once the socket is closed, its port may be somebody else's. */
	if (!sock_flag(inquiry->asker->sk, SOCK_DEAD))
		skb = ib_addr_message_new(GFP_KERNEL | __GFP_NOFAIL);
	if (skb)
		header = genlmsg_put(skb, inquiry->portid, inquiry->seq, family, 0,
				     IB_ADDR_CMD_RESOLVE_NTF);
	if (header && !put_result(skb, &inquiry->finding)) {
		genlmsg_end(skb, header);
		genlmsg_unicast(addr->net, skb, inquiry->portid);
	} else {
		nlmsg_free(skb);
	}

	delist(inquiry);
	put_net(addr->net);
	kfree(inquiry);
}

static int get_sockaddr(const struct nlattr *attr, union ib_addr_sockaddr *sa,
			struct netlink_ext_ack *extack)
{
	if (nla_len(attr) == sizeof(struct in_addr)) {
		sa->in.sin_family = AF_INET;
		sa->in.sin_addr.s_addr = nla_get_in_addr(attr);
	} else if (nla_len(attr) == sizeof(struct in6_addr)) {
		sa->in6.sin6_family = AF_INET6;
		sa->in6.sin6_addr = nla_get_in6_addr(attr);
	} else {
		NL_SET_ERR_MSG_ATTR(extack, attr, "An address has 4 or 16 bytes");
		return -EINVAL;
	}
	return 0;
}

static u32 get_u32_or(const struct nlattr *attr, u32 absent)
{
	return attr ? nla_get_u32(attr) : absent;
}

int ib_addr_inquiry_start(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *src_attr = info->attrs[IB_ADDR_A_REQUEST_SRC];
	union ib_addr_sockaddr src = {}, dst = {};
	struct ib_addr_call call = {
		.src = src_attr ? &src.sa : NULL,
		.dst = &dst.sa,
		.timeout_ms = get_u32_or(info->attrs[IB_ADDR_A_REQUEST_TIMEOUT_MS],
					 IB_ADDR_DEFAULT_TIMEOUT_MS),
		.origin = IB_ADDR_ORIGIN_IBADDR,
	};
	struct ib_addr_finding *finding;
	struct inquiry *inquiry;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, IB_ADDR_A_REQUEST_DST) ||
	    get_sockaddr(info->attrs[IB_ADDR_A_REQUEST_DST], &dst, info->extack) ||
	    (src_attr && get_sockaddr(src_attr, &src, info->extack)))
		return -EINVAL;

	inquiry = kmalloc(sizeof(*inquiry), GFP_KERNEL_ACCOUNT);
	if (!inquiry || enlist(inquiry, NETLINK_CB(request).sk)) {
		kfree(inquiry);
		return -ENOMEM;
	}

	inquiry->portid = info->snd_portid;
	inquiry->seq = info->snd_seq;
	finding = &inquiry->finding;
	*finding = (struct ib_addr_finding){
		.addr.net = get_net(genl_info_net(info)),
		.addr.bound_dev_if = get_u32_or(info->attrs[IB_ADDR_A_REQUEST_IFINDEX], 0),
		.facts.dst = ib_addr_ip(&dst.sa),
		.facts.src = ib_addr_ip(&src.sa),
		.facts.family = dst.sa.sa_family,
		.facts.src_family = src.sa.sa_family,
		.facts.timeout_ms = call.timeout_ms,
		.facts.origin = call.origin,
		.nud_state = -1,
	};
	call.addr = &finding->addr;

	err = ib_addr_submit(&client, &call, end_inquiry, inquiry);
	if (err)
		end_inquiry(err, NULL, &finding->addr, inquiry);
	return 0;
}

int ib_addr_inquiry_init(const struct genl_family *genl_family)
{
	family = genl_family;
	return netlink_register_notifier(&socket_notifier);
}

/* End all inquiries, and refuse new ones. */
void ib_addr_inquiry_close(void)
{
	ib_addr_close(&client);
}

void ib_addr_inquiry_exit(void)
{
	netlink_unregister_notifier(&socket_notifier);
}
