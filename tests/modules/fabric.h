/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A simulated fabric: RDMA devices that carry no data, and IPoIB-like interfaces
 * that carry IP. An interface belongs to whichever port has its GID and P_Key, and
 * works without one too. Every function here sleeps.
 */
#ifndef _FABRIC_H
#define _FABRIC_H

#include <linux/version.h>
#include <rdma/ib_verbs.h>

/* The width of a port's number in ib_core's callbacks */
#define fabric_port_t typeof_member(struct ib_gid_attr, port_num)

#define FABRIC_PORTS	2
#define FABRIC_GIDS	4
#define FABRIC_PKEYS	4

/* Unused GIDs and P_Keys are zero. */
struct fabric_port {
	union ib_gid gids[FABRIC_GIDS];
	u16 pkeys[FABRIC_PKEYS];
	u64 down;
};

/* These return an ERR_PTR() on failure. A name may have a "%d". */
struct ib_device *fabric_add_device(const char *name, const struct fabric_port *ports,
				    u32 nr_ports);
struct ib_device *fabric_add_ethernet_device(const char *name, struct net_device *ethernet,
					     u32 caps);
/* The interface is down and has no IP address. */
struct net_device *fabric_add_interface(struct net *net, const char *name,
					const union ib_gid *gid, u16 pkey);

/* Returns when ib_core's cache shows the change. */
void fabric_set_port(struct ib_device *device, u32 port_num, const struct fabric_port *port);
void fabric_remove_device(struct ib_device *device);
void fabric_remove_interface(struct net_device *dev);

/* Private to the module */
extern atomic_t fabric_sa_path_queries;
struct ib_device *fabric_find_device(const char *name);
void fabric_remove_devices(void);
void fabric_remove_interfaces(void);
int fabric_ipoib_init(void);
void fabric_ipoib_exit(void);

#endif /* _FABRIC_H */
