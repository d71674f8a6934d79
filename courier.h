/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Calling back on the CPU of a submitter that is about to sleep. */
#ifndef _IB_ADDR_COURIER_H
#define _IB_ADDR_COURIER_H

#include "addr.h"

/* Both are called under the lock. */
struct ib_addr_courier_ops {
	/* Run one callback, if there is one. It may drop the lock for a while. */
	bool (*call_back)(void);
	/* Have the workers take what is left. */
	void (*pass_on)(void);
};

int ib_addr_courier_init(void);
void ib_addr_courier_exit(void);
bool ib_addr_courier_book_locked(const struct ib_addr_courier_ops *ops);
void ib_addr_courier_send(void);
bool ib_addr_courier_is_current(void);

#endif /* _IB_ADDR_COURIER_H */
