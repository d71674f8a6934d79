/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The host's failures, counted by the way that they would have left it. */
#ifndef _IB_ADDR_RAILS_H
#define _IB_ADDR_RAILS_H

#include "record.h"

struct ib_addr_tally {
	struct ib_addr_rail rail;
	u64 causes[__IB_ADDR_CAUSE_MAX];
};

void ib_addr_rails_count(const struct ib_addr_record *failure);
bool ib_addr_rails_read(unsigned int index, enum ib_addr_origin origin, struct ib_addr_tally *tally);
void ib_addr_rails_exit(void);

#endif /* _IB_ADDR_RAILS_H */
