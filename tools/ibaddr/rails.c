// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which net devices have an RDMA port, and which of them the command line means. */
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "peer.h"

#define MAX_PORT	65535
/* A device may have thousands of addresses, and a few that have no GID yet. */
#define MAX_BINDS	8

struct rails rails;

/* One for each link, in the order of their RDMA ports. Those with a label are in rails.list. */
static struct rail *candidates;

static struct rail *candidate(unsigned int ifindex)
{
	for (size_t i = 0; i < network.nr_links; i++)
		if (candidates[i].link->ifindex == ifindex)
			return &candidates[i];
	die(EXIT_FAILED, "a net device has just appeared; try again");
}

/* Binding shows the port that a job would get, on InfiniBand, RoCE and iWARP alike. */
static void find_port(struct rdma_event_channel *channel, const struct local_address *local)
{
	struct rail *rail = candidate(local->ifindex);
	struct sockaddr_storage storage;
	struct rdma_cm_id *id;

	if (rail->rdma_device || rail->binds == MAX_BINDS ||
	    network_is_ambiguous(&local->address))
		return;

	rail->binds++;
	if (rdma_create_id(channel, &id, NULL, RDMA_PS_UDP))
		die(EXIT_FAILED, "cannot use rdma_cm: %m");
	if (!rdma_bind_addr(id, address_to_socket(&local->address, local->ifindex, 0, &storage)) &&
	    id->verbs) {
		rail->rdma_device = must(strdup(ibv_get_device_name(id->verbs->device)));
		rail->rdma_port = id->port_num;
	}
	rdma_destroy_id(id);
}

static int compare_rails(const void *left, const void *right)
{
	const struct rail *a = left, *b = right;

	return strverscmp(a->rdma_device ?: "", b->rdma_device ?: "") ?:
	       (int)(a->rdma_port - b->rdma_port) ?: strverscmp(a->link->name, b->link->name);
}

static void find_candidates(void)
{
	struct rdma_event_channel *channel;

	if (candidates)
		return;
	candidates = must(calloc(network.nr_links, sizeof(*candidates)));
	rails.list = must(calloc(network.nr_links, sizeof(*rails.list)));
	for (size_t i = 0; i < network.nr_links; i++)
		candidates[i].link = &network.links[i];

	/* The module resolves without rdma_cm too. echo.c complains if it is missed. */
	channel = rdma_create_event_channel();
	if (!channel)
		return;
	for (size_t i = 0; i < network.nr_addresses; i++)
		find_port(channel, &network.addresses[i]);
	rdma_destroy_event_channel(channel);
	qsort(candidates, network.nr_links, sizeof(*candidates), compare_rails);
}

static void add_rail(struct rail *rail, const char *label)
{
	char number[24];

	if (rail->label)
		die(EXIT_INPUT, "the rail %s is given twice", rail->link->name);

	sprintf(number, "%zu", rails.count);
	rail->label = must(strdup(label ?: number));
	for (size_t i = 0; i < rails.count; i++)
		if (!strcmp(rails.list[i]->label, rail->label))
			die(EXIT_INPUT, "two rails are called \"%s\"", rail->label);
	rail->position = rails.count;
	rails.list[rails.count++] = rail;
}

/* Nobody gives a port that is not in use more than its link-local address. */
static bool is_in_use(const struct rail *rail)
{
	for (size_t i = 0; rail->rdma_device && i < network.nr_addresses; i++)
		if (network.addresses[i].ifindex == rail->link->ifindex &&
		    !address_is_link_local(&network.addresses[i].address))
			return true;
	return false;
}

/*
 * Take DEVICE, DEVICE:PORT as NCCL and UCX write it, or DEVICE/PORT as rdma(8) does.
 *
 * Return: the device's name from malloc(), with the port or 0 in @port
 */
static char *split_port(const char *text, unsigned int *port)
{
	size_t len = strcspn(text, ":/");
	long number = text[len] ? args_number(text + len + 1, MAX_PORT) : 0;

	if (text[len] && number < 1)
		die(EXIT_INPUT, "\"%s\" is no net device, and has no port number from 1 up", text);
	*port = number;
	return must(strndup(text, len));
}

/* Add the rails that are in use on an RDMA port, or if there are none, those that are not. */
static void add_rdma_port(const char *text, const char *label)
{
	size_t before = rails.count;
	unsigned int port;
	char *device = split_port(text, &port);

	for (int idle = 0; idle < 2 && rails.count == before; idle++) {
		for (struct rail *rail = candidates; rail < candidates + network.nr_links; rail++)
			if (rail->rdma_device && !strcmp(rail->rdma_device, device) &&
			    (!port || rail->rdma_port == port) && (idle || is_in_use(rail)))
				add_rail(rail, label);
	}
	if (rails.count == before)
		die(EXIT_INPUT, "there is no net device \"%s\", and no such RDMA port with an IP address; see \"ip address\" and \"rdma link\"",
		    text);
	free(device);
}

/* A VRF stands for the rails in it. */
static void add_net_device(unsigned int ifindex, const char *label)
{
	size_t before = rails.count;

	for (struct rail *rail = candidates; rail < candidates + network.nr_links; rail++)
		if (rail->link->master == ifindex && is_in_use(rail))
			add_rail(rail, label);
	if (rails.count == before)
		add_rail(candidate(ifindex), label);
}

/* [LABEL=]DEVICE,... */
static void add_list(const char *list)
{
	char *copy = must(strdup(list)), *rest = copy;

	for (char *item; (item = strsep(&rest, ","));) {
		const char *label = strchr(item, '=') ? strsep(&item, "=") : NULL;
		unsigned int ifindex = network_ifindex(item);

		if (!*item || (label && !*label))
			die(EXIT_INPUT, "rails \"%s\" is not a list such as mlx5_0,mlx5_1 or 1=eth2,2=eth3",
			    list);
		if (ifindex)
			add_net_device(ifindex, label);
		else
			add_rdma_port(item, label);
	}
	free(copy);
}

static void settle_gid(struct options *options)
{
	const struct rail *rail;
	unsigned int port;
	char *device;

	if (options->rdma_port) {
		device = split_port(options->rdma_port, &port);
		gid_choose(device, port ?: 1, options);
		options->rdma_port = NULL;
		free(device);
		return;
	}

	if (!options->ifindex)
		die(EXIT_INPUT, "\"gid\" needs \"dev\", since each port has its own indexes");
	find_candidates();
	rail = candidate(options->ifindex);
	if (!rail->rdma_device)
		die(EXIT_INPUT, "%s has no RDMA port; see \"rdma link\"", rail->link->name);
	gid_choose(rail->rdma_device, rail->rdma_port, options);
}

/* rdma_cm binds to the device that has the source, whatever the routes say. */
static void settle_source(struct options *options)
{
	char text[INET6_ADDRSTRLEN];
	unsigned int ifindex;
	size_t owners = network_owners(&options->src, options->ifindex, &ifindex);

	if (owners > 1)
		die(EXIT_INPUT, "several devices have %s; name the net device with \"dev\"",
		    address_format(&options->src, text));
	if (owners)
		options->ifindex = ifindex;
}

/* The net device is known, so the RDMA port only has to agree. */
static void confirm_rdma_port(struct options *options)
{
	const struct rail *rail;
	unsigned int port;
	char *device = split_port(options->rdma_port, &port);

	find_candidates();
	rail = candidate(options->ifindex);
	if (strcmp(rail->rdma_device ?: "", device) || (port && port != rail->rdma_port))
		die(EXIT_INPUT, "the source or zone is on %s, which does not have the RDMA port %s",
		    rail->link->name, options->rdma_port);
	options->rdma_port = NULL;
	free(device);
}

/* Work out the net device from "gid" or "from". An RDMA port stays if it is all that is known. */
void rails_settle_device(struct options *options)
{
	if (options->gid_index >= 0)
		settle_gid(options);
	else if (options->src.len && !address_is_loopback(&options->src))
		settle_source(options);

	if (options->rdma_port && options->ifindex)
		confirm_rdma_port(options);
}

/* After rails_settle_device() */
void rails_choose(const struct options *options)
{
	find_candidates();
	rails.by_user = true;

	if (options->rails) {
		add_list(options->rails);
	} else if (options->ifindex) {
		add_net_device(options->ifindex, NULL);
	} else if (options->rdma_port) {
		add_rdma_port(options->rdma_port, NULL);
	} else if (!options->src.len) {
		rails.by_user = false;
		for (size_t i = 0; i < network.nr_links; i++)
			if (is_in_use(&candidates[i]))
				add_rail(&candidates[i], NULL);
	}
	rails.chosen = rails.count;
}

struct rail *rails_for_zone(unsigned int ifindex)
{
	struct rail *rail = candidate(ifindex);

	if (!rail->label)
		add_rail(rail, rail->link->name);
	return rail;
}

void rail_add_json(const struct rail *rail, struct json_object *object)
{
	char text[NAME_SIZE];

	json_add_text(object, "dev", escape(rail->link->name, text, sizeof(text)));
	if (rail->rdma_device) {
		json_add_text(object, "rdma_device", escape(rail->rdma_device, text, sizeof(text)));
		json_add_number(object, "rdma_port", rail->rdma_port);
	}
}
