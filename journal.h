/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Failures in the kernel's log. */
#ifndef _IB_ADDR_JOURNAL_H
#define _IB_ADDR_JOURNAL_H

#include "record.h"

void ib_addr_journal_note(const struct ib_addr_record *failure);
void ib_addr_journal_exit(void);

#endif /* _IB_ADDR_JOURNAL_H */
