// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Failures by rail, origin and cause. Only the host's administrator can make the
 * names of a rail, so pods and users add no rows. A row is never dropped, because
 * a counter that starts again from zero misleads whoever takes its rate.
 */
#include <linux/slab.h>

#include "rails.h"

struct row {
	struct ib_addr_rail rail;
	u64 failures[__IB_ADDR_ORIGIN_MAX][__IB_ADDR_CAUSE_MAX];
};

/* Covers all of the below. No other lock of ours is taken with it. */
static DEFINE_SPINLOCK(rails_lock);
/* For failures that have no rail, or whose rail has no room */
static struct row nameless;
static struct row *rows[1 + IB_ADDR_MAX_RAILS] = { &nameless };

static struct row *get_row(const struct ib_addr_rail *rail)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(rows) && rows[i]; i++)
		if (!memcmp(&rows[i]->rail, rail, sizeof(*rail)))
			return rows[i];
	if (i == ARRAY_SIZE(rows))
		return &nameless;

	rows[i] = kzalloc(sizeof(*rows[i]), GFP_ATOMIC | __GFP_NOWARN);
	if (!rows[i])
		return &nameless;
	rows[i]->rail = *rail;
	return rows[i];
}

void ib_addr_rails_count(const struct ib_addr_record *failure)
{
	spin_lock_bh(&rails_lock);
	get_row(&failure->rail)->failures[failure->facts.origin][failure->facts.cause]++;
	spin_unlock_bh(&rails_lock);
}

/* Return: whether there is a rail number @index. They have no gaps. */
bool ib_addr_rails_read(unsigned int index, enum ib_addr_origin origin, struct ib_addr_tally *tally)
{
	const struct row *row;

	spin_lock_bh(&rails_lock);
	row = index < ARRAY_SIZE(rows) ? rows[index] : NULL;
	if (row) {
		tally->rail = row->rail;
		memcpy(tally->causes, row->failures[origin], sizeof(tally->causes));
	}
	spin_unlock_bh(&rails_lock);

	return row;
}

void ib_addr_rails_exit(void)
{
	size_t i;

	for (i = 1; i < ARRAY_SIZE(rows); i++)
		kfree(rows[i]);
}
