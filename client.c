// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The client API. <rdma/ib_addr_client.h> documents it. */
#include <linux/export.h>

#include "blocking.h"
#include "engine.h"
#include "ports.h"
#include "route.h"

void rdma_addr_register_client(struct rdma_addr_client *client)
{
	*client = (struct rdma_addr_client){};
}
EXPORT_SYMBOL_GPL(rdma_addr_register_client);

void rdma_addr_unregister_client(struct rdma_addr_client *client)
{
	ib_addr_close(client);
}
EXPORT_SYMBOL_GPL(rdma_addr_unregister_client);

static struct ib_addr_call client_call(const struct sockaddr *src, const struct sockaddr *dst,
				       struct rdma_dev_addr *addr, unsigned long timeout_ms)
{
	return (struct ib_addr_call){
		.src = src,
		.dst = dst,
		.addr = addr,
		.timeout_ms = timeout_ms,
		.origin = IB_ADDR_ORIGIN_CLIENT,
	};
}

int rdma_addr_client_resolve(struct rdma_addr_client *client, const struct sockaddr *src,
			     const struct sockaddr *dst, struct rdma_dev_addr *addr,
			     unsigned long timeout_ms, rdma_addr_callback_t callback,
			     void *context)
{
	const struct ib_addr_call call = client_call(src, dst, addr, timeout_ms);

	return ib_addr_submit(client, &call, callback, context);
}
EXPORT_SYMBOL_GPL(rdma_addr_client_resolve);

void rdma_addr_client_cancel(struct rdma_addr_client *client, struct rdma_dev_addr *addr)
{
	ib_addr_cancel(client, addr);
}
EXPORT_SYMBOL_GPL(rdma_addr_client_cancel);

bool rdma_addr_client_cancel_nowait(struct rdma_addr_client *client, struct rdma_dev_addr *addr)
{
	return ib_addr_abort(client, addr);
}
EXPORT_SYMBOL_GPL(rdma_addr_client_cancel_nowait);

int rdma_resolve_ip_wait(struct sockaddr *src, const struct sockaddr *dst,
			 struct rdma_dev_addr *addr, unsigned long timeout_ms)
{
	const struct ib_addr_call call = client_call(src, dst, addr, timeout_ms);

	return ib_addr_resolve_blocking(&call, src);
}
EXPORT_SYMBOL_GPL(rdma_resolve_ip_wait);

int rdma_resolve_ip_route(struct sockaddr *src, const struct sockaddr *dst,
			  struct rdma_dev_addr *addr)
{
	struct ib_addr_call call = client_call(src, dst, addr, 0);

	call.route_only = true;
	return ib_addr_resolve_blocking(&call, src);
}
EXPORT_SYMBOL_GPL(rdma_resolve_ip_route);

int rdma_addr_find_local(const struct sockaddr *local, struct rdma_dev_addr *addr)
{
	return ib_addr_translate(local, addr);
}
EXPORT_SYMBOL_GPL(rdma_addr_find_local);

int rdma_addr_find_port(const struct sockaddr *src, const struct rdma_dev_addr *addr,
			struct rdma_addr_port *port)
{
	return ib_addr_gid_find_port(src, addr, port);
}
EXPORT_SYMBOL_GPL(rdma_addr_find_port);

struct net_device *rdma_addr_find_net_dev(struct ib_device *device, u32 port_num, u16 pkey,
					  const union ib_gid *gid, const struct sockaddr *local)
{
	return ib_addr_gid_net_dev(device, port_num, pkey, gid, local);
}
EXPORT_SYMBOL_GPL(rdma_addr_find_net_dev);
