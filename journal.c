// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The first failure of a kind gets a line in the kernel's log, and the others are
 * counted there. A kind is a user, a rail and a cause. A work item does the
 * printing, since a serial console can take longer over a line than a resolve may.
 */
#define pr_fmt(fmt) "ib_addr: " fmt

#include <linux/jhash.h>
#include <linux/llist.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "journal.h"
#include <trace/events/ib_addr.h>

/* A kind is logged again after this long. */
#define REPEAT_MS	(600 * MSEC_PER_SEC)
/* The limits on new kinds. One user cannot use up the host's. */
#define WINDOW_MS	(60 * MSEC_PER_SEC)
#define LINES_PER_USER	8
#define LINES_PER_HOST	32
/* The count of the others comes soon at first, and ever more rarely while they go on. */
#define COUNT_MIN_MS	(5 * MSEC_PER_SEC)
#define COUNT_MAX_MS	REPEAT_MS

static bool log_failures = true;
module_param(log_failures, bool, 0644);
MODULE_PARM_DESC(log_failures, "Log the first failure of each kind, and count the rest (default: Y)");

struct kind {
	ktime_t logged;		/* or 0 */
	kuid_t uid;
	u32 hash;
};

struct line {
	struct llist_node link;
	char text[900];		/* printk takes little more */
	size_t len;
};

static void print_lines(struct work_struct *work);
static void print_count(struct work_struct *work);

static LLIST_HEAD(lines);
static DECLARE_WORK(lines_work, print_lines);
static DECLARE_DELAYED_WORK(count_work, print_count);

/* Covers all of the below. No other lock of ours is taken with it. */
static DEFINE_SPINLOCK(journal_lock);
static struct kind kinds[LINES_PER_HOST];
static u64 unlogged;
static unsigned int count_gap_ms;
static ktime_t counted;

static bool is_within(ktime_t then, ktime_t now, unsigned int ms)
{
	return then && ktime_before(now, ktime_add_ms(then, ms));
}

static bool claim_line_locked(kuid_t uid, u32 hash, ktime_t now)
{
	struct kind *kind, *oldest = kinds;
	unsigned int recent = 0;

	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (kind->logged < oldest->logged)
			oldest = kind;
		if (!uid_eq(kind->uid, uid))
			continue;
		if (kind->hash == hash && is_within(kind->logged, now, REPEAT_MS))
			return false;
		recent += is_within(kind->logged, now, WINDOW_MS);
	}
	if (recent >= LINES_PER_USER || is_within(oldest->logged, now, WINDOW_MS))
		return false;

	*oldest = (struct kind){ now, uid, hash };
	return true;
}

static void count_unlogged_locked(ktime_t now)
{
	if (unlogged++)
		return;

	count_gap_ms = is_within(counted, now, max_t(unsigned int, count_gap_ms, WINDOW_MS)) ?
		       min_t(unsigned int, 4 * count_gap_ms, COUNT_MAX_MS) : COUNT_MIN_MS;
	schedule_delayed_work(&count_work, msecs_to_jiffies(count_gap_ms));
}

static void print_count(struct work_struct *work)
{
	u64 count;

	spin_lock_bh(&journal_lock);
	count = unlogged;
	unlogged = 0;
	counted = ktime_get();
	spin_unlock_bh(&journal_lock);

	pr_warn("failures not logged: %llu; see \"ibaddr --all failures\"\n", count);
}

static void print_lines(struct work_struct *work)
{
	struct line *line, *next;

	llist_for_each_entry_safe(line, next, llist_reverse_order(llist_del_all(&lines)), link) {
		pr_warn("%s\n", line->text);
		kfree(line);
	}
}

static __printf(2, 3) void add(struct line *line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	line->len += vscnprintf(line->text + line->len, sizeof(line->text) - line->len, format, args);
	va_end(args);
}

/* Users choose these names. %pE would pass bytes above 127, and so U+202E, on some kernels. */
static void add_name(struct line *line, const char *key, const char *name)
{
	const u8 *c;

	if (*name)
		add(line, " %s ", key);
	for (c = name; *c; c++)
		add(line, *c > ' ' && *c <= '~' && *c != '\\' ? "%c" : "\\x%02x", *c);
}

static void add_ip(struct line *line, const char *key, sa_family_t family, const struct in6_addr *ip)
{
	if (family == AF_INET)
		add(line, "%s %pI4", key, &ip->s6_addr32[3]);
	else
		add(line, "%s %pI6c", key, ip);
}

static void add_way(struct line *line, const struct ib_addr_record *failure)
{
	const struct ib_addr_facts *facts = &failure->facts;
	const struct ib_addr_rail *rail = &failure->rail;

	if (ib_addr_is_set(facts->src_family, &facts->src))
		add_ip(line, " from", facts->src_family, &facts->src);
	add_name(line, "dev", failure->ifname);
	if (!*failure->ifname && facts->hop.ifindex)
		add(line, " dev if%d", facts->hop.ifindex);
	if (strcmp(rail->ifname, failure->ifname))
		add_name(line, "host-dev", rail->ifname);
	add_name(line, "rdma", rail->rdma_device);
	if (*rail->rdma_device)
		add(line, "/%u gid-index %d", rail->port_num, failure->gid_index);
}

static void add_caller(struct line *line, const struct ib_addr_record *failure)
{
	const struct ib_addr_caller *caller = &failure->caller;

	add(line, " netns %u", failure->net_inum);
	if (uid_valid(caller->uid))
		add(line, " uid %u", from_kuid(&init_user_ns, caller->uid));
	else
		add(line, " uid kernel");
	add(line, " pid %d", caller->pid);
	add_name(line, "comm", caller->comm);
	if (strcmp(caller->cgroup, "/"))
		add_name(line, "cgroup", caller->cgroup);
}

static const char *cause_name(enum ib_addr_cause cause)
{
	static const struct {
		enum ib_addr_cause cause;
		const char *name;
	} names[__IB_ADDR_CAUSE_MAX] = { IB_ADDR_CAUSES };

	return names[cause].name;
}

/* Return: whether there was memory for it */
static bool queue_line(const struct ib_addr_record *failure)
{
	struct line *line = kzalloc(sizeof(*line), GFP_ATOMIC | __GFP_NOWARN);

	if (!line)
		return false;

	add_ip(line, "cannot resolve", failure->facts.family, &failure->facts.dst);
	add_way(line, failure);
	add(line, " cause %s", cause_name(failure->facts.cause));
	if (failure->better_gid_index >= 0)
		add(line, " better-gid-index %d", failure->better_gid_index);
	add_caller(line, failure);

	llist_add(&line->link, &lines);
	schedule_work(&lines_work);
	return true;
}

/* The kernel's own line about an overflow names no remedy. */
static void advise_on_table(bool ipv6)
{
	static unsigned long advised;

	if (!test_and_set_bit(ipv6, &advised))
		pr_warn("the neighbour table is too small for the peers of this host: raise net.ipv%d.neigh.default.gc_thresh3 and gc_thresh2\n",
			ipv6 ? 6 : 4);
}

void ib_addr_journal_note(const struct ib_addr_record *failure)
{
	const struct ib_addr_facts *facts = &failure->facts;
	ktime_t now;
	u32 hash;

	if (facts->cause == IB_ADDR_CAUSE_TABLE_FULL)
		advise_on_table(facts->hop.protocol == IB_ADDR_ND);

	/* Whoever runs ibaddr is told directly. */
	if (!READ_ONCE(log_failures) || facts->origin == IB_ADDR_ORIGIN_IBADDR)
		return;

	hash = jhash(&failure->rail, sizeof(failure->rail), facts->cause);
	now = ktime_get();

	spin_lock_bh(&journal_lock);
	if (!claim_line_locked(failure->caller.uid, hash, now) || !queue_line(failure))
		count_unlogged_locked(now);
	spin_unlock_bh(&journal_lock);
}

/* With no query left. What is still to be said is said now. */
void ib_addr_journal_exit(void)
{
	flush_work(&lines_work);
	flush_delayed_work(&count_work);
}
