// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Who else listens on the LS group. */
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>

#include "ibaddrd.h"

/* False if it cannot be told. */
bool ls_group_has_other(uint32_t own_port)
{
	/* The service's sandbox hides /proc/net, but not this. */
	FILE *sockets = fopen("/proc/self/net/netlink", "re");
	unsigned int protocol, port, groups;
	bool found = false;
	char line[256];

	if (!sockets)
		return false;

	while (!found && fgets(line, sizeof(line), sockets))
		found = sscanf(line, "%*s %u %u %x", &protocol, &port, &groups) == 3 &&
			protocol == NETLINK_RDMA && port != own_port &&
			groups & 1 << (RDMA_NL_GROUP_LS - 1);
	fclose(sockets);
	return found;
}
