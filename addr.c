// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The request engine: submit, cancel and callbacks. It knows no protocol and no
 * time; query.c makes the attempts, and what a query waits for wakes it.
 *
 *   submit -> TRYING -> FINISHED -> CALLING -> freed
 *              |  ^
 *              v  |
 *      WAITING, WOKEN
 *
 * Retries and timeouts run on one ordered workqueue. So do the callbacks, unless
 * courier.c takes one, or parallel_callbacks gives them to runner.c. A runner then
 * also makes the attempts that follow a crowd's answers, so that only it has to wake.
 * Owners take turns, so that a flood of one delays another by a request or so.
 */
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "burst.h"
#include "courier.h"
#include "engine.h"
#include "fair.h"
#include "inbox.h"
#include "query.h"
#include "runner.h"

static bool parallel_callbacks = IB_ADDR_CORE_IS_PARALLEL;
module_param(parallel_callbacks, bool, 0444);
MODULE_PARM_DESC(parallel_callbacks, "Let callbacks overlap (default: as ib_core, Y from 7.2)");

enum request_state {
	REQ_TRYING,	/* a task makes an attempt, or hands it over */
	REQ_WAITING,	/* on no queue, until it is woken */
	REQ_WOKEN,	/* on engine.woken or engine.answered */
	REQ_FINISHED,	/* on engine.finished, or on no list while a twin is CALLING */
	REQ_CALLING,	/* a task runs its callback */
};

struct ib_addr_request {
	struct ib_addr_query query;
	struct rdma_addr_client *client;
	rdma_addr_callback_t callback;
	void *context;

	/* The rest is under ib_addr_lock. */
	struct hlist_node index;
	union {
		struct list_head link;
		struct task_struct *task;
		struct llist_node in_inbox;
	};
	s16 status;
	u8 state;
	bool twinned;		/* another request has had the same key */
	bool woken;		/* while TRYING: try again at once */
	bool aborted;		/* while TRYING: call back with -ECANCELED */
	bool cancelled;		/* while TRYING or CALLING: a cancel waits for it */
};

static_assert(sizeof(struct ib_addr_request) <= 256);

/*
 * Owners are hashed to lanes, so that a hit need not find its owner. Two that
 * meet in one are served in order of arrival. Two origins never meet.
 */
#define LANE_BITS 8

struct backlog {
	struct ib_addr_fair_queue fair;
	struct ib_addr_lane lanes[__IB_ADDR_ORIGIN_MAX << LANE_BITS];
};

/* Under ib_addr_lock, but for the members that only init and exit write. */
static struct {
	struct kmem_cache *cache;
	struct ib_addr_errand errand;
	bool working;		/* the work will look at the queues again */
	bool calling;		/* a callback runs, and no other may */
	unsigned int piled_up;
	unsigned int collecting;	/* runners that are in an attempt */

	struct backlog woken;
	struct backlog answered;	/* only with parallel_callbacks */
	struct backlog finished;

	ib_addr_heir_t heir;
	unsigned int nr_handed_over;
} engine;

/*
 * Every request, by its rdma_dev_addr, newest first. The size is fixed because
 * an rhashtable may refuse an entry while it grows.
 */
static DEFINE_HASHTABLE(requests, 16);

/* Hits that are not in the index yet. It is open only while engine.working is set. */
static struct ib_addr_inbox inbox;

/* Woken when a request that somebody waits for is freed */
static DECLARE_WAIT_QUEUE_HEAD(request_gone);

#ifdef CONFIG_LOCKDEP
static struct lock_class_key callback_key;
static struct lockdep_map callback_map = STATIC_LOCKDEP_MAP_INIT("ib_addr_callback", &callback_key);
#endif

static struct hlist_head *bucket_of(const struct rdma_dev_addr *addr)
{
	return &requests[hash_ptr(addr, HASH_BITS(requests))];
}

static struct ib_addr_request *find_from(struct hlist_node *node, const struct rdma_addr_client *client,
				 const struct rdma_dev_addr *addr)
{
	struct ib_addr_request *req = hlist_entry_safe(node, struct ib_addr_request, index);

	hlist_for_each_entry_from(req, index)
		if (req->query.addr == addr && req->client == client)
			break;
	return req;
}

static __always_inline struct ib_addr_request *first_for(struct rdma_addr_client *client,
							 const struct rdma_dev_addr *addr)
{
	return find_from(bucket_of(addr)->first, client, addr);
}

static struct ib_addr_request *next_for(struct ib_addr_request *req)
{
	return req->twinned ? find_from(req->index.next, req->client, req->query.addr) : NULL;
}

static __always_inline void free_locked(struct ib_addr_request *req)
{
	struct rdma_addr_client *client = req->client;

	hlist_del(&req->index);
	client->nr_requests--;
	if (req->cancelled || (client->closed && !client->nr_requests))
		wake_up_all(&request_gone);
	kmem_cache_free(engine.cache, req);
}

static void kick_worker_locked(void)
{
	if (!engine.working) {
		WRITE_ONCE(engine.working, true);
		ib_addr_errand_order_locked(&engine.errand);
	}
}

static void backlog_init(struct backlog *backlog)
{
	size_t i;

	INIT_LIST_HEAD(&backlog->fair.turns);
	for (i = 0; i < ARRAY_SIZE(backlog->lanes); i++)
		ib_addr_lane_init(&backlog->lanes[i]);
}

static __always_inline void add_locked(struct backlog *backlog, struct ib_addr_request *req,
				       bool urgent)
{
	u32 lane = req->query.origin << LANE_BITS | req->query.owner_hash >> (32 - LANE_BITS);

	ib_addr_fair_add(&backlog->fair, &backlog->lanes[lane], &req->link, urgent);
}

static struct ib_addr_request *take_locked(struct backlog *backlog)
{
	if (ib_addr_fair_empty(&backlog->fair))
		return NULL;
	return container_of(ib_addr_fair_take(&backlog->fair), struct ib_addr_request, link);
}

/*
 * A runner that is in an attempt comes back here before its callback. To call another
 * meanwhile would have a crowd recruit every runner, though no callback sleeps. If none
 * may come soon, the worker collects the answers, before their entries are evicted.
 */
static void call_collector_locked(void)
{
	if (!engine.collecting && !ib_addr_fair_empty(&engine.answered.fair) &&
	    !ib_addr_runner_call_locked())
		kick_worker_locked();
}

static void queue_woken_locked(struct ib_addr_request *req)
{
	req->state = REQ_WOKEN;
	/*
	 * Twins write the same result, so the worker makes the attempts that begin after both
	 * have come. Requests that wait one at a time take half as long that way, under emulation.
	 */
	if (parallel_callbacks && !req->twinned &&
	    ib_addr_query_is_answered_in_crowd_locked(&req->query)) {
		add_locked(&engine.answered, req, false);
		call_collector_locked();
		return;
	}
	engine.piled_up += !ib_addr_fair_empty(&engine.woken.fair);
	add_locked(&engine.woken, req, false);
	kick_worker_locked();
}

static void wake_request(struct ib_addr_query *query)
{
	struct ib_addr_request *req = container_of(query, struct ib_addr_request, query);

	if (req->state == REQ_TRYING)
		req->woken = true;
	else if (req->state == REQ_WAITING)
		queue_woken_locked(req);
}

static inline void pass_on_locked(void)
{
	if (ib_addr_fair_empty(&engine.finished.fair))
		return;

	if (parallel_callbacks)
		ib_addr_runner_call_locked();
	else
		kick_worker_locked();
}

static __always_inline void queue_finished_locked(struct ib_addr_request *req, int status)
{
	req->status = status;
	req->state = REQ_FINISHED;
	add_locked(&engine.finished, req, false);
}

static __always_inline void finish_locked(struct ib_addr_request *req, int status)
{
	engine.piled_up += !parallel_callbacks && !ib_addr_fair_empty(&engine.finished.fair);
	queue_finished_locked(req, status);
	pass_on_locked();
}

static bool call_back_locked(void) __must_hold(&ib_addr_lock);

/* Return: whether the courier will call this hit back */
static bool give_courier_locked(struct ib_addr_request *req)
{
	static const struct ib_addr_courier_ops ops = { call_back_locked, pass_on_locked };

	if (req->twinned || engine.working || !ib_addr_fair_empty(&engine.finished.fair) ||
	    !ib_addr_courier_book_locked(&ops))
		return false;

	queue_finished_locked(req, 0);
	return true;
}

/* Put a request where the outcome of its attempt, and what happened meanwhile, says. */
static __always_inline void settle_locked(struct ib_addr_request *req, int status)
{
	if (status == -EINPROGRESS && (req->cancelled || req->aborted))
		ib_addr_query_cancel_locked(&req->query);

	if (req->cancelled)
		free_locked(req);
	else if (req->aborted)
		finish_locked(req, -ECANCELED);
	else if (status != -EINPROGRESS)
		finish_locked(req, status);
	else if (req->woken)
		queue_woken_locked(req);
	else
		req->state = REQ_WAITING;
}

static __always_inline void index_locked(struct ib_addr_request *req)
{
	struct ib_addr_request *older = first_for(req->client, req->query.addr);

	hlist_add_head(&req->index, bucket_of(req->query.addr));
	req->client->nr_requests++;

	/* A cancel that waits for a callback also covers what that callback submits. */
	if (older) {
		req->cancelled = older->cancelled;
		req->twinned = true;
		older->twinned = true;
	}
}

static noinline void take_in_locked(void)
{
	struct ib_addr_request *req, *next;

	llist_for_each_entry_safe(req, next, ib_addr_inbox_take(&inbox), in_inbox) {
		index_locked(req);
		settle_locked(req, 0);
	}
}

/* After this, and until the lock is dropped, the index has every request that was submitted. */
static __always_inline void catch_up_locked(void)
{
	if (!ib_addr_inbox_empty(&inbox))
		take_in_locked();
}

static __always_inline void lock_engine(void)
	__acquires(&ib_addr_lock)
{
	ib_addr_take_lock();
	catch_up_locked();
}

/* Return: whether the inbox took it */
static __always_inline bool post_hit(struct ib_addr_request *req)
{
	/* Another client may be closing, which only the lock tells. ib_core's outlives its users. */
	if (req->query.origin != IB_ADDR_ORIGIN_CM || !ib_addr_inbox_reserve(&inbox))
		return false;

	if (!ib_addr_inbox_post(&inbox, &req->in_inbox)) {
		lock_engine();
		ib_addr_drop_lock();
	}
	return true;
}

/**
 * ib_addr_submit() - start a request
 * @client: its owner
 * @call: the question
 * @callback: see rdma_addr_client_resolve(), also for the return value
 * @context: for @callback
 *
 * The first attempt is made here, but even a hit is called back from
 * another thread: rdma_cm submits with a lock held that its callback takes.
 */
int ib_addr_submit(struct rdma_addr_client *client, const struct ib_addr_call *call,
		   rdma_addr_callback_t callback, void *context)
{
	struct ib_addr_request *req;
	int status, err = 0;
	bool by_courier;

	req = kmem_cache_zalloc(engine.cache, GFP_KERNEL);
	if (!req)
		return ib_addr_refuse(call, IB_ADDR_CAUSE_NO_MEMORY, -ENOMEM);

	req->query.wake = wake_request;
	req->client = client;
	req->callback = callback;
	req->context = context;

	status = ib_addr_query_start(&req->query, call);
	if (status && status != -EINPROGRESS) {
		kmem_cache_free(engine.cache, req);
		return status;
	}
	if (!status && post_hit(req))
		return 0;

	/* A query that waits comes with the lock held. */
	if (status)
		__acquire(&ib_addr_lock);
	else
		ib_addr_take_lock();
	catch_up_locked();
	index_locked(req);
	if (client->closed) {
		req->cancelled = true;
		err = -ESHUTDOWN;
	}
	by_courier = !status && !req->cancelled && give_courier_locked(req);
	if (!by_courier)
		settle_locked(req, status);
	ib_addr_drop_lock();

	if (by_courier)
		ib_addr_courier_send();
	return err;
}

/* The request stays TRYING, so that a cancel waits until the heir has it. */
static int hand_over_locked(struct ib_addr_request *req)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_query *query = &req->query;
	union ib_addr_sockaddr dst = { .sa.sa_family = query->src.sa.sa_family };
	s64 left_ms = ktime_ms_delta(query->deadline, ktime_get());
	int err;

	/* ib_core counts in jiffies, from part-way through one, and must not be early. */
	left_ms = clamp_t(s64, left_ms + 1 + jiffies_to_msecs(1), 0, U32_MAX);
	ib_addr_set_ip(&dst, &query->dst);
	ib_addr_query_cancel_locked(query);

	ib_addr_drop_lock();
	err = engine.heir(&query->src.sa, &dst.sa, query->addr, left_ms, req->callback,
			  query->by_gid, req->context);
	lock_engine();

	return err;
}

/* @by_runner: the current task runs a callback next, and so needs to wake nobody for one more. */
static void retry_locked(struct ib_addr_request *req, bool by_runner)
	__must_hold(&ib_addr_lock)
{
	int status;

	req->state = REQ_TRYING;
	req->task = current;
	req->woken = false;

	status = ib_addr_query_retry_locked(&req->query);
	catch_up_locked();

	if (status == -EINPROGRESS && engine.heir && !req->cancelled) {
		status = hand_over_locked(req);
		if (!status) {
			engine.nr_handed_over++;
			free_locked(req);
			return;
		}
	}
	if (by_runner && !status && !req->cancelled && !req->aborted)
		queue_finished_locked(req, 0);
	else
		settle_locked(req, status);
}

/*
 * Callbacks for one rdma_dev_addr never overlap, even when others do. Each might
 * cancel that address, and would wait for the other.
 */
static bool twin_is_calling(struct ib_addr_request *req)
{
	struct ib_addr_request *twin = req->twinned ? first_for(req->client, req->query.addr) : NULL;

	while (twin && twin->state != REQ_CALLING)
		twin = next_for(twin);
	return twin;
}

/* They have had their turn, and the index gives the newest first. */
static void release_twins_locked(struct ib_addr_request *req)
{
	struct ib_addr_request *twin = req->twinned ? first_for(req->client, req->query.addr) : NULL;

	for (; twin; twin = next_for(twin))
		if (twin->state == REQ_FINISHED && list_empty(&twin->link))
			add_locked(&engine.finished, twin, true);
}

/* Return: whether there was a finished request whose turn it was */
static bool call_back_locked(void)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_request *req = engine.calling ? NULL : take_locked(&engine.finished);

	if (!req)
		return false;

	if (twin_is_calling(req))
		return true;

	req->state = REQ_CALLING;
	req->task = current;
	engine.calling = !parallel_callbacks;
	/* This callback may sleep, and the next one is not to wait for it. */
	if (parallel_callbacks) {
		pass_on_locked();
		call_collector_locked();
	}

	ib_addr_drop_lock();
	lock_map_acquire(&callback_map);
	req->callback(req->status, &req->query.src.sa, req->query.addr, req->context);
	lock_map_release(&callback_map);
	ib_addr_relock();
	catch_up_locked();

	engine.calling = false;
	release_twins_locked(req);
	free_locked(req);
	return true;
}

/* A runner's step. One of each, so that a hit need not wait for it to collect a whole crowd. */
static bool collect_and_call_back_locked(void)
	__must_hold(&ib_addr_lock)
{
	struct ib_addr_request *req = take_locked(&engine.answered);

	if (req && req->twinned) {
		queue_woken_locked(req);
	} else if (req) {
		engine.collecting++;
		retry_locked(req, true);
		engine.collecting--;
	}
	return call_back_locked() || req;
}

/* Return: whether more work may have come */
static bool await_more_locked(void)
	__must_hold(&ib_addr_lock)
{
	if (ib_addr_is_burst(&engine.piled_up)) {
		/* The runners must not depend on this thread for their work. */
		if (!parallel_callbacks)
			ib_addr_inbox_open(&inbox);
		ib_addr_nap_locked();
	} else {
		ib_addr_inbox_close(&inbox);
		if (ib_addr_inbox_empty(&inbox))
			return false;
	}
	catch_up_locked();
	return true;
}

static void run_engine(struct work_struct *work)
{
	struct ib_addr_request *req;
	bool called;

	ib_addr_take_lock();
	do {
		req = take_locked(&engine.woken) ?: take_locked(&engine.answered);
		if (req)
			retry_locked(req, false);
		called = !parallel_callbacks && call_back_locked();

		/* Leave only if the lock was held since nothing was found to do. */
	} while (req || called || await_more_locked());
	/* For ib_addr_holds(): what was in the inbox is in the index by now. */
	smp_store_release(&engine.working, false);
	ib_addr_drop_lock();
}

static bool is_owned(const struct ib_addr_request *req)
{
	return req->state == REQ_TRYING || req->state == REQ_CALLING;
}

static bool is_my_callback(const struct ib_addr_request *req)
{
	return req->state == REQ_CALLING && req->task == current;
}

/* Take a request that no task owns out of its queue, and end its query. */
static void withdraw_locked(struct ib_addr_request *req)
{
	if (req->state != REQ_WAITING)
		list_del(&req->link);
	if (req->state != REQ_FINISHED)
		ib_addr_query_cancel_locked(&req->query);
}

/* Return: whether no other task is left working on a request for @addr */
static __always_inline bool try_cancel(struct rdma_addr_client *client,
				       const struct rdma_dev_addr *addr, bool *found)
{
	struct ib_addr_request *req, *next;
	bool done = true;

	lock_engine();
	for (req = first_for(client, addr); req; req = next) {
		next = next_for(req);
		*found = true;
		if (!is_owned(req)) {
			withdraw_locked(req);
			free_locked(req);
		} else if (!is_my_callback(req)) {
			req->cancelled = true;
			done = false;
		}
	}
	ib_addr_drop_lock();

	return done;
}

/* Tell lockdep that the caller could have waited for a callback, unless it is one. */
static void might_wait_for_callback(void)
{
#ifdef CONFIG_LOCKDEP
	if (!lock_is_held(&callback_map)) {
		lock_map_acquire(&callback_map);
		lock_map_release(&callback_map);
	}
#endif
}

void ib_addr_cancel(struct rdma_addr_client *client, const struct rdma_dev_addr *addr)
{
	bool found = false;

	wait_event(request_gone, try_cancel(client, addr, &found));
	if (found)
		might_wait_for_callback();
}

/* Whether there is a request for @addr, other than one whose callback is asking */
bool ib_addr_holds(struct rdma_addr_client *client, const struct rdma_dev_addr *addr)
{
	struct ib_addr_request *req;

	/* Pairs with the end of run_engine(). */
	if (!smp_load_acquire(&engine.working) && hlist_empty(bucket_of(addr)))
		return false;

	lock_engine();
	req = first_for(client, addr);
	while (req && is_my_callback(req))
		req = next_for(req);
	ib_addr_drop_lock();

	return req;
}

/* Return: whether its callback will get -ECANCELED */
static bool abort_locked(struct ib_addr_request *req)
{
	if (req->state == REQ_CALLING || req->cancelled)
		return false;

	if (req->state == REQ_TRYING) {
		req->aborted = true;
	} else {
		withdraw_locked(req);
		finish_locked(req, -ECANCELED);
	}
	return true;
}

bool ib_addr_abort(struct rdma_addr_client *client, const struct rdma_dev_addr *addr)
{
	bool aborted = false;
	struct ib_addr_request *req;

	lock_engine();
	for (req = first_for(client, addr); req; req = next_for(req))
		aborted |= abort_locked(req);
	ib_addr_drop_lock();

	return aborted;
}

static bool is_empty(struct rdma_addr_client *client)
{
	bool empty;

	ib_addr_take_lock();
	empty = !client->nr_requests;
	ib_addr_drop_lock();

	return empty;
}

/* Refuse new requests, apply @action to the others, and wait until they are gone. */
static void drain(struct rdma_addr_client *client, bool (*action)(struct ib_addr_request *req))
{
	struct hlist_head *bucket;
	struct ib_addr_request *req;

	lock_engine();
	client->closed = true;
	ib_addr_drop_lock();

	if (is_empty(client))
		return;

	for (bucket = requests; bucket < requests + HASH_SIZE(requests); bucket++) {
		if (hlist_empty(bucket))
			continue;

		ib_addr_take_lock();
		hlist_for_each_entry(req, bucket, index)
			if (req->client == client)
				action(req);
		ib_addr_drop_lock();
		cond_resched();
	}

	wait_event(request_gone, is_empty(client));
}

/* Refuse new requests, abort the others, and wait for their callbacks. */
void ib_addr_close(struct rdma_addr_client *client)
{
	might_wait_for_callback();
	drain(client, abort_locked);
}

static bool hasten_locked(struct ib_addr_request *req)
{
	wake_request(&req->query);
	return true;
}

/**
 * ib_addr_hand_over() - empty the engine without losing a request
 * @client: the only client left, to which nobody submits any more
 * @heir: gets each request that still has to wait, with the time it has left.
 *	If it returns an error, the callback gets that.
 *
 * Return: how many @heir took. No callback of ours is running by then.
 */
unsigned int ib_addr_hand_over(struct rdma_addr_client *client, ib_addr_heir_t heir)
{
	ib_addr_take_lock();
	engine.heir = heir;
	ib_addr_drop_lock();

	drain(client, hasten_locked);
	return engine.nr_handed_over;
}

int ib_addr_engine_init(void)
{
	INIT_WORK(&engine.errand.work, run_engine);
	engine.errand.node = NUMA_NO_NODE;
	backlog_init(&engine.woken);
	backlog_init(&engine.answered);
	backlog_init(&engine.finished);

	engine.cache = kmem_cache_create("ib_addr_request", sizeof(struct ib_addr_request), 0,
					 SLAB_ACCOUNT, NULL);
	/* Not WQ_MEM_RECLAIM: callbacks flush ordinary workqueues. */
	engine.errand.wq = alloc_ordered_workqueue("ib_addr_engine", 0);
	if (engine.cache && engine.errand.wq &&
	    (!parallel_callbacks || !ib_addr_runner_init(collect_and_call_back_locked)))
		return 0;

	ib_addr_engine_exit();
	return -ENOMEM;
}

/* With no request left */
void ib_addr_engine_exit(void)
{
	/* A worker may have been ordered for the last one, and not be queued yet. */
	synchronize_rcu();
	if (engine.errand.wq)
		destroy_workqueue(engine.errand.wq);
	ib_addr_runner_exit();
	kmem_cache_destroy(engine.cache);
}
