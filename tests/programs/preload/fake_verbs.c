// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What ibaddr doctor asks of libibverbs, for the InfiniBand and iWARP ports that
 * a guest cannot have. The one device, fake0, has a port for each "LINK-LAYER
 * STATE GID" in $FAKE_PORTS, and cannot be opened if there is none.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#undef ibv_query_port

#define MAX_PORTS 8

static struct ibv_device device = { .name = "fake0" }, *devices[] = { &device, NULL };
static struct ibv_context context = { .device = &device };
static struct ibv_port_attr ports[MAX_PORTS];
static struct ibv_gid_entry gids[MAX_PORTS];
static int nr_ports;

struct ibv_device **ibv_get_device_list(int *count)
{
	return devices;
}

void ibv_free_device_list(struct ibv_device **list)
{
}

struct ibv_context *ibv_open_device(struct ibv_device *which)
{
	const char *text = getenv("FAKE_PORTS");
	char gid[INET6_ADDRSTRLEN];
	int layer, state, len;

	for (; nr_ports < MAX_PORTS && sscanf(text, "%d %d %45s%n", &layer, &state, gid, &len) == 3;
	     text += len, nr_ports++) {
		ports[nr_ports] = (struct ibv_port_attr){
			.state = state,
			.active_mtu = IBV_MTU_4096,
			.gid_tbl_len = 1,
			.link_layer = layer,
		};
		gids[nr_ports].port_num = nr_ports + 1;
		inet_pton(AF_INET6, gid, &gids[nr_ports].gid);
	}
	errno = EIO;
	return nr_ports ? &context : NULL;
}

int ibv_close_device(struct ibv_context *which)
{
	return 0;
}

int ibv_query_device(struct ibv_context *which, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){ .phys_port_cnt = nr_ports };
	return 0;
}

int ibv_query_port(struct ibv_context *which, uint8_t number, struct _compat_ibv_port_attr *attr)
{
	*(struct ibv_port_attr *)attr = ports[number - 1];
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *which, struct ibv_gid_entry *entries, size_t room,
			     uint32_t flags, size_t entry_size)
{
	if (room < (size_t)nr_ports)
		return -EINVAL;
	memcpy(entries, gids, nr_ports * entry_size);
	return nr_ports;
}
