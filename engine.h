/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Requests with a callback, as addr.c serves them. */
#ifndef _IB_ADDR_ENGINE_H
#define _IB_ADDR_ENGINE_H

#include "addr.h"

typedef int (*ib_addr_heir_t)(struct sockaddr *src, const struct sockaddr *dst,
			      struct rdma_dev_addr *addr, unsigned long timeout_ms,
			      rdma_addr_callback_t callback, bool by_gid, void *context);

int ib_addr_engine_init(void);
void ib_addr_engine_exit(void);
int ib_addr_submit(struct rdma_addr_client *client, const struct ib_addr_call *call,
		   rdma_addr_callback_t callback, void *context);
void ib_addr_cancel(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
bool ib_addr_holds(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
bool ib_addr_abort(struct rdma_addr_client *client, const struct rdma_dev_addr *addr);
void ib_addr_close(struct rdma_addr_client *client);
unsigned int ib_addr_hand_over(struct rdma_addr_client *client, ib_addr_heir_t heir);

#endif /* _IB_ADDR_ENGINE_H */
