/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How the engine's worker and the runners of callbacks go idle. */
#ifndef _IB_ADDR_BURST_H
#define _IB_ADDR_BURST_H

#include <linux/delay.h>

#include "addr.h"

#define BURST_MIN	8
#define BURST_NAP_US	50

/**
 * ib_addr_is_burst() - whether a worker that has run dry should nap, not go idle
 * @piled_up: how much work came while other work was queued; cleared here
 *
 * A worker is faster than a submitter, so in a burst it keeps running dry, and
 * waking it costs the submitter more than a request does. A short nap gathers a
 * batch instead. Requests that come one at a time never pile up.
 */
static inline bool ib_addr_is_burst(unsigned int *piled_up)
{
	bool burst = *piled_up >= BURST_MIN;

	*piled_up = 0;
	return burst;
}

static inline void ib_addr_nap_locked(void)
	__must_hold(&ib_addr_lock)
{
	ib_addr_drop_lock();
	usleep_range(BURST_NAP_US, 2 * BURST_NAP_US);
	ib_addr_take_lock();
}

#endif /* _IB_ADDR_BURST_H */
