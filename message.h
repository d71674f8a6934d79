/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The generic netlink messages that describe a query. */
#ifndef _IB_ADDR_MESSAGE_H
#define _IB_ADDR_MESSAGE_H

#include <net/genetlink.h>

#include "record.h"

struct sk_buff *ib_addr_message_new(gfp_t gfp);
int ib_addr_message_put(struct sk_buff *skb, const struct ib_addr_record *record);
int ib_addr_message_put_place(struct sk_buff *skb, const struct ib_addr_record *record,
			      enum ib_addr_scope scope);
int ib_addr_message_put_caller(struct sk_buff *skb, const struct ib_addr_caller *caller,
			       struct user_namespace *user_ns, struct pid_namespace *pid_ns);
int ib_addr_message_put_repeats(struct sk_buff *skb, const struct ib_addr_record *record);
int ib_addr_message_put_name(struct sk_buff *skb, int type, const char *name);

#endif /* _IB_ADDR_MESSAGE_H */
