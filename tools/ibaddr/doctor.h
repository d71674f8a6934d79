/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ibaddr doctor. doctor_survey.c lists the RDMA ports and doctor_routes.c asks
 * about routes. doctor_ports.c, doctor_subnets.c and doctor_host.c judge, and
 * leave what they find with doctor_findings.c, which doctor.c prints.
 */
#ifndef IBADDR_DOCTOR_H
#define IBADDR_DOCTOR_H

#include <infiniband/verbs.h>

#include "network.h"

#define for_each(item, array, count) \
	for (typeof(*(array)) *item = (array); item < (array) + (count); item++)

struct netdev {
	const struct link *link;
	char *shown;			/* its name for a message */
	char *quoted;			/* and for a shell */
	unsigned int mtu;
	unsigned int vrf;		/* the ifindex of that, or 0 */
	uint32_t vrf_table;		/* if it is a VRF itself */
	uint8_t hwaddr[32];
	size_t hwaddr_len;
	bool has_gid;
	bool is_rail;			/* that GID's port is examined */
};

struct port_gid {
	struct ibv_gid_entry entry;
	const char *type;
	struct netdev *netdev;		/* NULL only on InfiniBand */
	struct address address;		/* what a peer connects to, if there is any */
};

struct rdma_port {
	char *device;
	unsigned int number;
	char *shown;
	struct ibv_port_attr attr;
	struct port_gid *gids;		/* those of this namespace, and at least one */
	size_t nr_gids;
	bool is_roce;
	bool serves_others;		/* it is ours, and has a routable GID in another namespace */
	bool required;			/* the user named it */
};

extern struct patient {
	struct netdev *netdevs;
	struct rdma_port *ports;
	struct finding *findings;
	size_t nr_netdevs;
	size_t nr_ports;
	size_t nr_findings;
} patient;

/* A kind of finding */
struct fault {
	const char *name;
	const char *advice;
};

struct finding {
	const struct fault *fault;
	const struct netdev *netdev;	/* or NULL */
	char *message;
	char **commands;
	size_t nr_commands;
};

/* A table of routes that all leave by one device */
struct own_table {
	uint32_t id;
	unsigned int ifindex;		/* 0 if they do not */
	int family;
	size_t nr_routes;
	struct route routed;		/* one by a gateway, if ->gateway is set */
};

/* doctor_findings.c */
[[gnu::format(printf, 1, 2)]] char *text_of(const char *format, ...);
char *text_shown(const char *raw);
char *text_quoted(const char *raw);
[[gnu::format(printf, 3, 4)]] void finding_add(const struct fault *fault,
					       const struct netdev *netdev,
					       const char *format, ...);
[[gnu::format(printf, 1, 2)]] void finding_mend(const char *format, ...);

/* doctor_host.c */
long sysctl_read(const char *path);
void examine_module(void);
void examine_tables(size_t peers);

/* doctor_ports.c */
void examine_ports(void);

/* doctor_routes.c */
void routes_read(void);
bool routes_lead_by(const struct netdev *netdev, const struct address *src,
		    const struct address *dst, bool bound);
const struct own_table *routes_own_table(const struct netdev *netdev, int family);
uint32_t routes_new_table(void);
uint32_t routes_rule_priority(const struct netdev *netdev, int family);

/* doctor_subnets.c */
void examine_subnets(void);

/* doctor_survey.c */
void survey_host(char **names, size_t nr_names);
struct netdev *survey_netdev(unsigned int ifindex);
const struct address *survey_address(const struct netdev *netdev);

#endif /* IBADDR_DOCTOR_H */
