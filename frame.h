/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ARP requests and neighbour solicitations of our own. */
#ifndef _IB_ADDR_FRAME_H
#define _IB_ADDR_FRAME_H

#include <net/neighbour.h>

#include "addr.h"

bool ib_addr_frame_source(const struct neighbour *n, const struct in6_addr *wanted,
			  struct in6_addr *src);
void ib_addr_frame_send(const struct neighbour *n, const struct in6_addr *src, const u8 *lladdr);

#endif /* _IB_ADDR_FRAME_H */
