// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a GID index to the source address and the net device that verbs would use. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>

#include "peer.h"

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (size_t i = 0; devices && devices[i] && !context; i++) {
		if (strcmp(ibv_get_device_name(devices[i]), name))
			continue;
		context = ibv_open_device(devices[i]);
		if (!context)
			die(EXIT_FAILED, "cannot open %s: %s", name, strerror(errno));
	}
	if (!context)
		die(EXIT_INPUT, "there is no net device or RDMA device \"%s\"; see \"ip link\" and \"ibv_devices\"",
		    name);
	ibv_free_device_list(devices);
	return context;
}

void gid_choose(const char *device, unsigned int port, struct options *options)
{
	struct ibv_context *context = open_device(device);
	char text[INET6_ADDRSTRLEN];
	struct ibv_gid_entry entry;
	unsigned int ifindex;
	struct address src;
	int err;

	err = ibv_query_gid_ex(context, port, options->gid_index, &entry, 0);
	ibv_close_device(context);
	if (err == ENODATA || err == EINVAL)
		die(EXIT_INPUT, "%s/%u has no GID at index %d; see \"ibv_devinfo -v\"", device, port,
		    options->gid_index);
	if (err)
		die(EXIT_FAILED, "cannot read the GIDs of %s: %s", device, strerror(err));
	if (entry.gid_type == IBV_GID_TYPE_IB)
		die(EXIT_INPUT, "%s/%u is no RoCE port, so its GIDs are no IP addresses; leave out \"gid\"",
		    device, port);

	/* A port has its default GID, which is link-local, also where IPv6 is off. */
	address_from_gid(&src, entry.gid.raw);
	address_format(&src, text);
	if (!network_link(entry.ndev_ifindex) ||
	    (!address_is_link_local(&src) && !network_owners(&src, entry.ndev_ifindex, &ifindex)))
		die(EXIT_INPUT, "GID %d of %s/%u, %s, belongs to another network namespace",
		    options->gid_index, device, port, text);
	if (options->src.len && address_compare(&options->src, &src))
		die(EXIT_INPUT, "GID %d of %s/%u is %s, and \"from\" gives another source",
		    options->gid_index, device, port, text);

	options->src = src;
	options->roce_v1 = entry.gid_type == IBV_GID_TYPE_ROCE_V1;
	args_set_device(options, entry.ndev_ifindex);
}
