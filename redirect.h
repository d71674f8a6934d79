/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The labels that redirect.c puts around its calls to ib_core. */
#ifndef _IB_ADDR_REDIRECT_H
#define _IB_ADDR_REDIRECT_H

extern const char ib_addr_resolve_from[], ib_addr_resolve_to[];
extern const char ib_addr_cancel_from[], ib_addr_cancel_to[];

#endif /* _IB_ADDR_REDIRECT_H */
