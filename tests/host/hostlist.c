// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Print what ibaddr reads from a host file: line, name, address and zone. */
#include "ibaddr.h"

int main(int argc, char **argv)
{
	size_t count;
	struct host *hosts = hostfile_read(argc > 1 ? argv[1] : "-", &count);

	for (const struct host *host = hosts; host < hosts + count; host++) {
		char text[INET6_ADDRSTRLEN];

		printf("%lu %s %s %u\n", host->line, host->name,
		       host->dst.len ? address_format(&host->dst, text) : "-", host->ifindex);
	}
	return 0;
}
