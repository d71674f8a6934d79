// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The history of failures. A repeat only updates its record. When there is no
 * room for a new one, the holder of the most loses its oldest.
 *
 * Holders form a tree: the host, its users, a user's jobs, a job's processes. So
 * a flood gains nothing by spreading over processes, cgroups or namespaces. But
 * only a holder of more than a share is picked on. Among modest ones age decides,
 * or a history full of old single failures would leave a new job room for one.
 *
 * Nothing here refers to a task, cgroup or namespace, or is charged to a cgroup,
 * which could then not be freed.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "history.h"

#define SHARE 64

enum level { HOST, USER, JOB, PROCESS, NR_LEVELS };

struct holder_key {
	struct holder *parent;
	u64 name[2];
};

struct holder {
	struct hlist_node index;
	struct holder_key key;
	struct list_head entries;	/* by their latest failure */
	unsigned int count;
	struct list_head greedy;	/* the children with more than a share */
	struct list_head greedy_link;
};

struct entry {
	struct rb_node by_id;
	struct hlist_node by_kind;
	struct holder *process;
	struct list_head links[NR_LEVELS];
	struct ib_addr_record record;
};

static_assert(sizeof(struct entry) <= 1024);

/* Covers all of the below. No other lock of ours is taken with it. */
static DEFINE_SPINLOCK(history_lock);
static DEFINE_HASHTABLE(holders, 10);
static DEFINE_HASHTABLE(kinds, 10);
static struct rb_root entries;
static struct holder host;
static u64 last_id;
static u32 hash_seed;

#define to_entry(ptr) rb_entry_safe(ptr, struct entry, by_id)

/* The kernel retries from one worker after another, which all count as one process. */
static pid_t process_of(const struct ib_addr_caller *caller)
{
	return uid_valid(caller->uid) ? caller->pid : 0;
}

static u32 hash_kind(const struct ib_addr_record *record)
{
	const struct ib_addr_facts *facts = &record->facts;
	u32 hash = jhash_3words(process_of(&record->caller), record->net_cookie,
				facts->hop.ifindex, hash_seed);

	hash = jhash(&facts->src, sizeof(facts->src), hash);
	return jhash(&facts->dst, sizeof(facts->dst), hash);
}

static bool same_caller(const struct ib_addr_caller *a, const struct ib_addr_caller *b)
{
	return uid_eq(a->uid, b->uid) && process_of(a) == process_of(b) &&
	       (!process_of(a) || a->started == b->started) && !strcmp(a->cgroup, b->cgroup);
}

static bool same_facts(const struct ib_addr_facts *a, const struct ib_addr_facts *b)
{
	return ipv6_addr_equal(&a->dst, &b->dst) && ipv6_addr_equal(&a->src, &b->src) &&
	       !memcmp(&a->hop, &b->hop, sizeof(a->hop)) && a->family == b->family &&
	       a->origin == b->origin && a->cause == b->cause && a->error == b->error;
}

static struct entry *find_repeated(const struct ib_addr_record *failure, u32 hash)
{
	struct entry *entry;

	hash_for_each_possible(kinds, entry, by_kind, hash) {
		const struct ib_addr_record *kept = &entry->record;

		if (same_facts(&kept->facts, &failure->facts) &&
		    kept->net_cookie == failure->net_cookie && kept->gid_index == failure->gid_index &&
		    !memcmp(&kept->rail, &failure->rail, sizeof(kept->rail)) &&
		    same_caller(&kept->caller, &failure->caller))
			return entry;
	}
	return NULL;
}

static void init_holder(struct holder *holder)
{
	INIT_LIST_HEAD(&holder->entries);
	INIT_LIST_HEAD(&holder->greedy);
}

static struct holder *get_child(struct holder *parent, u64 name, u64 surname)
{
	const struct holder_key key = { parent, { name, surname } };
	u32 hash = jhash(&key, sizeof(key), hash_seed);
	struct holder *holder;

	hash_for_each_possible(holders, holder, index, hash)
		if (!memcmp(&holder->key, &key, sizeof(key)))
			return holder;

	holder = kzalloc(sizeof(*holder), GFP_ATOMIC | __GFP_NOWARN);
	if (holder) {
		holder->key = key;
		init_holder(holder);
		hash_add(holders, &holder->index, hash);
	}
	return holder;
}

/* Free @holder and its ancestors, as far as they hold nothing. */
static void prune(struct holder *holder)
{
	while (holder != &host && !holder->count) {
		struct holder *parent = holder->key.parent;

		hash_del(&holder->index);
		kfree(holder);
		holder = parent;
	}
}

/* ibaddr is a user of its own, so that a search for the cause pushes out no evidence. */
static struct holder *get_process(const struct ib_addr_record *failure)
{
	const struct ib_addr_caller *caller = &failure->caller;
	const u64 names[NR_LEVELS][2] = {
		[USER] = { __kuid_val(caller->uid), failure->facts.origin == IB_ADDR_ORIGIN_IBADDR },
		[JOB] = { failure->net_cookie, jhash(caller->cgroup, strlen(caller->cgroup), hash_seed) },
		[PROCESS] = { process_of(caller) },
	};
	struct holder *holder = &host, *child;
	enum level level;

	for (level = USER; level <= PROCESS; level++, holder = child) {
		child = get_child(holder, names[level][0], names[level][1]);
		if (!child) {
			prune(holder);
			return NULL;
		}
	}
	return holder;
}

#define for_each_holder(holder, level, start) \
	for (holder = (start)->process, level = PROCESS; holder; holder = holder->key.parent, level--)

static bool id_less(struct rb_node *a, const struct rb_node *b)
{
	return to_entry(a)->record.id < to_entry(b)->record.id;
}

static struct entry *add_entry(const struct ib_addr_record *failure, u32 hash)
{
	struct entry *entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	struct holder *holder;
	int level;

	if (!entry)
		return NULL;
	entry->process = get_process(failure);
	if (!entry->process) {
		kfree(entry);
		return NULL;
	}

	entry->record = *failure;
	entry->record.id = ++last_id;
	entry->record.count = 1;
	entry->record.first_ns = failure->time_ns;
	rb_add(&entry->by_id, &entries, id_less);
	hash_add(kinds, &entry->by_kind, hash);

	for_each_holder(holder, level, entry) {
		list_add_tail(&entry->links[level], &holder->entries);
		if (holder->count++ == SHARE && level != HOST)
			list_add_tail(&holder->greedy_link, &holder->key.parent->greedy);
	}
	return entry;
}

static void repeat_entry(struct entry *entry, const struct ib_addr_record *failure)
{
	struct ib_addr_record *record = &entry->record;
	u64 id = record->id, count = record->count, first_ns = record->first_ns;
	struct holder *holder;
	int level;

	*record = *failure;
	record->id = id;
	record->count = count + 1;
	record->first_ns = first_ns;
	for_each_holder(holder, level, entry)
		list_move_tail(&entry->links[level], &holder->entries);
}

static void free_entry(struct entry *entry)
{
	struct holder *holder;
	int level;

	for_each_holder(holder, level, entry) {
		list_del(&entry->links[level]);
		if (--holder->count == SHARE && level != HOST)
			list_del(&holder->greedy_link);
	}
	prune(entry->process);
	hash_del(&entry->by_kind);
	rb_erase(&entry->by_id, &entries);
	kfree(entry);
}

/* No more than IB_ADDR_FAILURES_KEPT / SHARE holders of a level can be greedy. */
static struct entry *choose_victim(void)
{
	struct holder *holder = &host, *child, *most;
	enum level level;

	for (level = HOST; !list_empty(&holder->greedy); level++, holder = most) {
		most = list_first_entry(&holder->greedy, struct holder, greedy_link);
		list_for_each_entry(child, &holder->greedy, greedy_link)
			if (child->count > most->count)
				most = child;
	}
	return container_of(holder->entries.next - level, struct entry, links[0]);
}

/* Keep a copy of @failure, which gets the ID of that. Return: what was lost for it */
struct ib_addr_loss ib_addr_history_add(struct ib_addr_record *failure)
{
	struct ib_addr_loss loss = {};
	u32 hash = hash_kind(failure);
	struct entry *entry;

	spin_lock_bh(&history_lock);
	entry = find_repeated(failure, hash);
	if (entry)
		repeat_entry(entry, failure);
	else
		entry = add_entry(failure, hash);

	if (entry)
		failure->id = entry->record.id;
	else
		loss = (struct ib_addr_loss){ failure->net_cookie, 1 };

	if (host.count > IB_ADDR_FAILURES_KEPT) {
		entry = choose_victim();
		loss = (struct ib_addr_loss){ entry->record.net_cookie, entry->record.count };
		free_entry(entry);
	}
	spin_unlock_bh(&history_lock);

	return loss;
}

u64 ib_addr_history_last_id(void)
{
	u64 id;

	spin_lock_bh(&history_lock);
	id = last_id;
	spin_unlock_bh(&history_lock);

	return id;
}

/* Copy the first record whose ID is @id or more. Return: whether there is one */
bool ib_addr_history_read(u64 id, struct ib_addr_record *failure)
{
	struct rb_node *node, *found = NULL;

	spin_lock_bh(&history_lock);
	for (node = entries.rb_node; node;) {
		bool here = id <= to_entry(node)->record.id;

		found = here ? node : found;
		node = here ? node->rb_left : node->rb_right;
	}
	if (found)
		*failure = to_entry(found)->record;
	spin_unlock_bh(&history_lock);

	return found;
}

void ib_addr_history_init(void)
{
	hash_seed = get_random_u32();
	init_holder(&host);
}

/* With no query or reader left */
void ib_addr_history_exit(void)
{
	while (host.count)
		free_entry(choose_victim());
}
