// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The faults of the host as a whole: the module, and the size of the neighbour tables. */
#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/param.h>

#include "doctor.h"
#include "peer.h"

#define KERNEL_DEFAULT_LIMIT	1024
/* What packaging/neigh-limits.conf sets */
#define INSTALLED_LIMIT		65536

static const struct fault not_serving = {
	"not-serving",
	"The kernel's own resolver answers, which is slow with many peers and records no causes. If the module does not load, dmesg says why.",
};

static const struct fault small_table = {
	"small-table",
	"A peer that gets no neighbour entry cannot be reached. All network namespaces share the table, so run the commands in the initial one.",
};

/* Return: the number in a file under /proc/sys, or -1 if there is none to read */
long sysctl_read(const char *path)
{
	FILE *file = fopen(text_of("/proc/sys/%s", path), "r");
	long value;

	if (!file)
		return -1;
	if (fscanf(file, "%ld", &value) != 1)
		value = -1;
	fclose(file);
	return value;
}

/* The module registers its family only once it has taken over. */
void examine_module(void)
{
	if (batch_refusal() != ENOENT)
		return;

	finding_add(&not_serving, NULL, "the ib_addr module is not loaded");
	if (!sysctl_read("kernel/ftrace_enabled"))
		finding_mend("sysctl -w kernel.ftrace_enabled=1");
	finding_mend("modprobe ib_addr");
}

/* Return: how many entries the rails need if each has @peers, as far as its subnets have room */
static size_t count_need(int family, size_t peers)
{
	size_t need = 0;

	for_each(netdev, patient.netdevs, patient.nr_netdevs) {
		size_t room = 0;

		for_each(local, network.addresses, netdev->is_rail ? network.nr_addresses : 0)
			if (local->ifindex == netdev->link->ifindex &&
			    address_family(&local->address) == family &&
			    !address_is_link_local(&local->address))
				room += (size_t)1 << MIN(8 * local->address.len - local->bits, 24);
		need += MIN(room, peers);
	}
	return need;
}

static void mend_table(const struct nlmsghdr *nlh, const char *family, size_t wanted)
{
	const struct {
		uint16_t type;
		size_t value;
	} limits[] = {
		{ NDTA_THRESH1, wanted / 8 }, { NDTA_THRESH2, wanted / 4 * 3 }, { NDTA_THRESH3, wanted },
	};

	for (size_t i = ARRAY_SIZE(limits); i--;)
		if (mnl_attr_get_u32(kernel_attr(nlh, sizeof(struct ndtmsg), limits[i].type)) <
		    limits[i].value)
			finding_mend("sysctl -w net.%s.neigh.default.gc_thresh%zu=%zu", family, i + 1,
				     limits[i].value);
}

static int examine_table(const struct nlmsghdr *nlh, void *data)
{
	const struct ndtmsg *info = mnl_nlmsg_get_payload(nlh);
	const struct nlattr *thresh3 = kernel_attr(nlh, sizeof(*info), NDTA_THRESH3);
	const char *family = info->ndtm_family == AF_INET ? "ipv4" : "ipv6";
	size_t peers = *(size_t *)data, limit, need;
	struct ndt_config config;
	struct ndt_stats stats;

	/* The messages without a limit are each about one device. */
	need = thresh3 ? count_need(info->ndtm_family, peers ?: SIZE_MAX) : 0;
	if (!need)
		return MNL_CB_OK;

	limit = mnl_attr_get_u32(thresh3);
	memcpy(&config, mnl_attr_get_payload(kernel_attr(nlh, sizeof(*info), NDTA_CONFIG)),
	       sizeof(config));
	memcpy(&stats, mnl_attr_get_payload(kernel_attr(nlh, sizeof(*info), NDTA_STATS)),
	       sizeof(stats));

	/* Overflows are counted since the boot, and the limit may have been raised since. */
	if (peers && need >= limit)
		finding_add(&small_table, NULL, "the %s neighbour table holds %zu entries, and the rails' peers alone need %zu",
			    family, limit, need);
	else if (!peers && need >= limit && limit < KERNEL_DEFAULT_LIMIT)
		finding_add(&small_table, NULL, "the %s neighbour table holds %zu entries, fewer than the rails' subnets have addresses",
			    family, limit);
	else if (stats.ndts_table_fulls &&
		 (config.ndtc_entries >= limit / 4 * 3 || (!peers && limit <= KERNEL_DEFAULT_LIMIT)))
		finding_add(&small_table, NULL, "the %s neighbour table has overflowed; it holds %zu entries, and has %u now",
			    family, limit, config.ndtc_entries);
	else
		return MNL_CB_OK;

	need = MAX(peers ? need : 0, MAX(limit, config.ndtc_entries));
	mend_table(nlh, family, MIN(MAX(INSTALLED_LIMIT, 2 * need), INT32_MAX));
	return MNL_CB_OK;
}

/* @peers is how many addresses a job reaches from each rail, or 0 if that is not known. */
void examine_tables(size_t peers)
{
	kernel_dump(RTM_GETNEIGHTBL, sizeof(struct ndtmsg), examine_table, &peers);
}
