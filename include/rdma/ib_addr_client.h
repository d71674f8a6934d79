/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The client API of ib_addr. It is for process context, unless a function says more. */
#ifndef _RDMA_IB_ADDR_CLIENT_H
#define _RDMA_IB_ADDR_CLIENT_H

#include <rdma/ib_addr.h>

/**
 * typedef rdma_addr_callback_t - the end of a request
 * @status: 0, -ETIMEDOUT or -ECANCELED
 * @src: the source address that was used; valid until the callback returns
 * @addr: the caller's structure, filled in if @status is 0
 * @context: as given with the request
 *
 * Runs in a kernel thread. It may sleep, free @addr, and make or cancel requests.
 * Callbacks for different requests may overlap, so two that might cancel each
 * other have to use rdma_addr_client_cancel_nowait(). They may also run one at a
 * time, so none may wait for another.
 */
typedef void (*rdma_addr_callback_t)(int status, struct sockaddr *src,
				     struct rdma_dev_addr *addr, void *context);

/**
 * struct rdma_addr_client - the owner of a set of requests
 *
 * Embed it or make it static. Its members belong to ib_addr.
 */
struct rdma_addr_client {
	/* private: */
	unsigned long nr_requests;
	bool closed;
};

/**
 * struct rdma_addr_port - the RDMA port behind a resolved address
 * @device: the device, with a reference to drop by ib_device_put()
 * @port_num: its port
 * @gid_index: the index of @sgid in the port's GID table
 * @sgid: the source GID
 */
struct rdma_addr_port {
	struct ib_device *device;
	u32 port_num;
	u16 gid_index;
	union ib_gid sgid;
};

/**
 * rdma_addr_register_client() - prepare a client for requests
 * @client: the client; it may have been unregistered before
 */
void rdma_addr_register_client(struct rdma_addr_client *client);

/**
 * rdma_addr_unregister_client() - end a client's requests
 * @client: the client
 *
 * Every request whose callback has not started gets it with -ECANCELED, and new
 * requests are refused. On return no callback of @client runs or will run, so
 * its module may unload. Do not call this from a callback, or with a lock that
 * a callback takes.
 */
void rdma_addr_unregister_client(struct rdma_addr_client *client);

/**
 * rdma_addr_client_resolve() - resolve an address in the background
 * @client: a registered client
 * @src: the source; NULL or the wildcard address to have one chosen
 * @dst: an AF_INET, AF_INET6 or AF_IB destination
 * @addr: gives the namespace in ->net and, optionally, a device in
 *	->bound_dev_if; takes the result; names the request for a cancel
 * @timeout_ms: how long to wait for the peer
 * @callback: called once, unless rdma_addr_client_cancel() comes first
 * @context: for @callback
 *
 * The caller keeps @addr unchanged, and its namespace alive, until the callback
 * starts or the cancel returns. @src and @dst are copied.
 *
 * Return: 0 if @callback is now owed. Otherwise it is never called:
 * * %-EINVAL		- families differ, no namespace, P_Key 0, or a blackhole route
 * * %-EAFNOSUPPORT	- an unknown family, or IPv6 is disabled
 * * %-ENETUNREACH	- no route, or an IPv4 source that is not this host's
 * * %-EHOSTUNREACH	- an unreachable route
 * * %-EACCES		- a prohibit route
 * * %-EADDRNOTAVAIL	- no usable IPv6 source, or no responder for an IB router
 * * %-ENODEV		- the bound device is gone, or no port fits an AF_IB address
 * * %-ENOBUFS		- it would wait, and max_pending of its owner's requests do
 * * %-ESHUTDOWN	- @client is being unregistered
 * * %-ENOMEM		- out of memory
 */
int rdma_addr_client_resolve(struct rdma_addr_client *client, const struct sockaddr *src,
			     const struct sockaddr *dst, struct rdma_dev_addr *addr,
			     unsigned long timeout_ms, rdma_addr_callback_t callback,
			     void *context);

/**
 * rdma_addr_client_cancel() - cancel a request and wait
 * @client: its client
 * @addr: its result structure
 *
 * On return the callback is not running and never will, even if it submitted
 * @addr again. Called from that callback, it does not wait. An unknown or
 * finished request is ignored. Until it returns, the memory of @addr must not
 * come to name somebody else's request of @client.
 */
void rdma_addr_client_cancel(struct rdma_addr_client *client, struct rdma_dev_addr *addr);

/**
 * rdma_addr_client_cancel_nowait() - cancel a request without sleeping
 * @client: its client
 * @addr: its result structure
 *
 * Context: process or softirq, with interrupts enabled.
 * Return: true if the callback will run, once, with -ECANCELED; false if it has
 * started already or there is no such request.
 */
bool rdma_addr_client_cancel_nowait(struct rdma_addr_client *client, struct rdma_dev_addr *addr);

/**
 * rdma_resolve_ip_wait() - resolve an address in the caller's context
 * @src: NULL, or a source of @dst's family; a wildcard address is filled in
 * @dst: as for rdma_addr_client_resolve()
 * @addr: as for rdma_addr_client_resolve()
 * @timeout_ms: how long to wait for the peer
 *
 * Sleeps only if the peer has to be asked. No callback can hold it up, so a
 * callback may call it.
 *
 * Return: 0, -ETIMEDOUT, -EINTR on a fatal signal, or an error of
 * rdma_addr_client_resolve().
 */
int rdma_resolve_ip_wait(struct sockaddr *src, const struct sockaddr *dst,
			 struct rdma_dev_addr *addr, unsigned long timeout_ms);

/**
 * rdma_resolve_ip_route() - find the device and source for a destination
 * @src: as for rdma_resolve_ip_wait()
 * @dst: as for rdma_resolve_ip_wait()
 * @addr: as for rdma_resolve_ip_wait(), but ->dst_dev_addr is left alone
 *
 * Sends nothing and does not sleep.
 *
 * Return: 0, or an error of rdma_addr_client_resolve().
 */
int rdma_resolve_ip_route(struct sockaddr *src, const struct sockaddr *dst,
			  struct rdma_dev_addr *addr);

/**
 * rdma_addr_find_local() - find the net device that has an address
 * @local: an AF_INET or AF_INET6 address of this host
 * @addr: gives the namespace in ->net; takes the device's index, type and
 *	addresses. If ->bound_dev_if is set, that is the device.
 *
 * Does not sleep.
 *
 * Return: 0, -EADDRNOTAVAIL if no device has @local, or -ENODEV if the bound
 * device is gone.
 */
int rdma_addr_find_local(const struct sockaddr *local, struct rdma_dev_addr *addr);

/**
 * rdma_addr_find_port() - find the RDMA device, port and source GID of a result
 * @src: the source address of the result
 * @addr: the result of a resolve or of rdma_addr_find_local()
 * @port: takes the answer
 *
 * The device cannot be unregistered until the caller drops its reference.
 *
 * Return: 0, or -ENODEV if no port fits.
 */
int rdma_addr_find_port(const struct sockaddr *src, const struct rdma_dev_addr *addr,
			struct rdma_addr_port *port);

/**
 * rdma_addr_find_net_dev() - find the net device that a connection arrived on
 * @device: an IB or RoCE device
 * @port_num: its port
 * @pkey: the partition; ignored on RoCE
 * @gid: a GID of that port
 * @local: the local IP address, which decides among net devices that share
 *	@gid; may be NULL
 *
 * Return: the net device, with a reference to drop by dev_put(); NULL if there
 * is none or, on RoCE, if @local does not decide among several.
 */
struct net_device *rdma_addr_find_net_dev(struct ib_device *device, u32 port_num, u16 pkey,
					  const union ib_gid *gid, const struct sockaddr *local);

#endif /* _RDMA_IB_ADDR_CLIENT_H */
