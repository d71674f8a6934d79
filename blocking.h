/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Resolving in the caller's context. */
#ifndef _IB_ADDR_BLOCKING_H
#define _IB_ADDR_BLOCKING_H

#include "addr.h"

int ib_addr_resolve_blocking(const struct ib_addr_call *call, struct sockaddr *src);

#endif /* _IB_ADDR_BLOCKING_H */
