// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The contract of rdma_resolve_ip() and rdma_addr_cancel() */
#include <linux/delay.h>

#include "lab.h"

#define LOCAL	"10.1.0.1"
#define SILENT	"10.1.0.9"

/* A cancel on another thread */
struct canceller {
	struct work_struct work;
	struct lab_request *req;
	bool returned;
};

static void run_cancel(struct work_struct *work)
{
	struct canceller *canceller = container_of(work, struct canceller, work);

	rdma_addr_cancel(&canceller->req->addr);
	WRITE_ONCE(canceller->returned, true);
}

static struct canceller *start_blocked_cancel(struct kunit *test, struct lab_request *req)
{
	struct canceller *canceller = kunit_kzalloc(test, sizeof(*canceller), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, canceller);
	canceller->req = req;
	INIT_WORK(&canceller->work, run_cancel);
	queue_work(system_unbound_wq, &canceller->work);
	msleep(100);
	KUNIT_EXPECT_FALSE_MSG(test, READ_ONCE(canceller->returned), "the cancel did not wait");
	return canceller;
}

/* Callbacks are in order, so any that was due has run once this one has. */
static void expect_calls(struct kunit *test, struct lab_request *req, int calls)
{
	lab_wait(test, lab_start(test, "10.1.0.8", 20));
	KUNIT_EXPECT_EQ(test, atomic_read(&req->calls), calls);
}

static struct lab_request *start_lingering(struct kunit *test, void (*during)(struct lab_request *))
{
	struct lab_request *req = lab_request(test, LOCAL);

	req->data = kunit_kzalloc(test, sizeof(struct completion), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, req->data);
	init_completion(req->data);
	req->during = during;
	KUNIT_ASSERT_EQ(test, lab_submit(req, 0), 0);
	KUNIT_ASSERT_NE(test, wait_for_completion_timeout(&req->entered, LAB_PATIENCE), 0);
	return req;
}

static void timeouts_come_in_order_and_never_early(struct kunit *test)
{
	static const int timeouts[] = { 700, 100, 500, 0, 300 }, order[] = { 3, 1, 4, 2, 0 };
	struct lab_request *reqs[ARRAY_SIZE(timeouts)];
	ktime_t last = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		reqs[i] = lab_request(test, SILENT);
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		KUNIT_ASSERT_EQ(test, lab_submit(reqs[i], timeouts[i]), 0);

	for (i = 0; i < ARRAY_SIZE(reqs); i++) {
		struct lab_request *req = reqs[order[i]];

		KUNIT_EXPECT_EQ(test, lab_wait(test, req), -ETIMEDOUT);
		KUNIT_EXPECT_GE(test, ktime_ms_delta(req->called, req->submitted),
				timeouts[order[i]]);
		KUNIT_EXPECT_GT(test, req->called, last);
		last = req->called;
	}
}

static void largest_timeouts_do_not_overflow(struct kunit *test)
{
	static const unsigned long timeouts[] = {
		INT_MAX + 1UL, UINT_MAX - 1, UINT_MAX, UINT_MAX + 1UL, LONG_MAX, ULONG_MAX,
	};
	struct lab_request *reqs[ARRAY_SIZE(timeouts)];
	int i;

	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		reqs[i] = lab_start(test, SILENT, timeouts[i]);
	msleep(250);
	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		KUNIT_EXPECT_EQ(test, lab_wait(test, reqs[i]), 0);
}

static void hit_is_called_back_from_another_task(struct kunit *test)
{
	struct lab_request *req = lab_start(test, LOCAL, 0);

	KUNIT_EXPECT_EQ(test, lab_wait(test, req), 0);
	KUNIT_EXPECT_PTR_NE(test, req->called_by, current);
	expect_calls(test, req, 1);
}

static void refusal_is_not_called_back(struct kunit *test)
{
	struct lab_request *req = lab_request(test, LOCAL);

	req->addr.net = NULL;
	KUNIT_EXPECT_EQ(test, lab_submit(req, 0), -EINVAL);
	req->addr.net = &init_net;
	KUNIT_EXPECT_EQ(test, rdma_resolve_ip(NULL, &req->dst.sa, &req->addr, 0, lab_callback, true,
					      req), -EINVAL);
	req->src.sa.sa_family = AF_UNIX;
	req->dst.sa.sa_family = AF_UNIX;
	KUNIT_EXPECT_EQ(test, lab_submit(req, 0), -EAFNOSUPPORT);
	expect_calls(test, req, 0);
}

static void result_is_untouched_until_success(struct kunit *test)
{
	struct lab_request *req = lab_start(test, SILENT, 10);

	KUNIT_EXPECT_EQ(test, lab_wait(test, req), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, req->addr.bound_dev_if, 0);
	KUNIT_EXPECT_EQ(test, req->src.in.sin_addr.s_addr, 0);
}

static void free_handle(int status, struct sockaddr *src, struct rdma_dev_addr *addr, void *done)
{
	kfree(addr);
	complete(done);
}

/* KASAN is the judge of this one. */
static void callback_frees_its_handle(struct kunit *test)
{
	struct rdma_dev_addr *addr = kzalloc(sizeof(*addr), GFP_KERNEL);
	struct lab_request *req = lab_request(test, SILENT);

	KUNIT_ASSERT_NOT_NULL(test, addr);
	addr->net = &init_net;
	KUNIT_ASSERT_EQ(test, rdma_resolve_ip(NULL, &req->dst.sa, addr, 5, free_handle, false,
					      &req->done), 0);
	lab_wait(test, req);
}

static void resubmit_twice(struct lab_request *req)
{
	if (atomic_read(&req->calls) < 3)
		WARN_ON(lab_submit(req, 5));
}

static void callback_resubmits(struct kunit *test)
{
	struct lab_request *req = lab_request(test, SILENT);
	int i;

	req->during = resubmit_twice;
	KUNIT_ASSERT_EQ(test, lab_submit(req, 5), 0);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, lab_wait(test, req), -ETIMEDOUT);
	expect_calls(test, req, 3);
}

static void cancel_of_unknown_or_finished_request(struct kunit *test)
{
	struct lab_request *other = lab_start(test, SILENT, LAB_LONG_MS);
	struct lab_request *req = lab_request(test, LOCAL);

	rdma_addr_cancel(&req->addr);
	KUNIT_ASSERT_EQ(test, lab_submit(req, 0), 0);
	lab_wait(test, req);
	rdma_addr_cancel(&req->addr);

	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	KUNIT_EXPECT_EQ(test, lab_wait(test, other), 0);
	expect_calls(test, req, 1);
}

static void cancel_before_reply(struct kunit *test)
{
	struct lab_request *req = lab_start(test, SILENT, LAB_LONG_MS);

	rdma_addr_cancel(&req->addr);
	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	expect_calls(test, req, 0);
}

static void cancel_between_reply_and_attempt(struct kunit *test)
{
	struct lab_request *req = lab_start(test, SILENT, LAB_LONG_MS);
	struct lab_request *blocker = start_lingering(test, lab_linger);

	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	rdma_addr_cancel(&req->addr);
	complete(blocker->data);
	expect_calls(test, req, 0);
}

static void cancel_during_attempt(struct kunit *test)
{
	struct lab_request *req = lab_start(test, SILENT, LAB_LONG_MS);
	struct canceller *canceller;

	lab_hold_worker(test);
	canceller = start_blocked_cancel(test, req);
	lab_release_worker();
	flush_work(&canceller->work);

	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	expect_calls(test, req, 0);
}

static void cancel_between_result_and_callback(struct kunit *test)
{
	struct lab_request *blocker = start_lingering(test, lab_linger);
	struct lab_request *req = lab_start(test, LOCAL, 0);

	rdma_addr_cancel(&req->addr);
	complete(blocker->data);
	expect_calls(test, req, 0);
}

static void cancel_twice_during_callback(struct kunit *test)
{
	struct lab_request *req = start_lingering(test, lab_linger);
	struct canceller *first = start_blocked_cancel(test, req);
	struct canceller *second = start_blocked_cancel(test, req);

	complete(req->data);
	flush_work(&first->work);
	flush_work(&second->work);
	KUNIT_EXPECT_TRUE(test, completion_done(&req->done));
}

static void cancel_and_resubmit(struct lab_request *req)
{
	rdma_addr_cancel(&req->addr);
	req->during = NULL;
	WARN_ON(lab_submit(req, 0));
}

/* What rdma_cm does when its user resolves again from the event handler */
static void cancel_from_own_callback(struct kunit *test)
{
	struct lab_request *req = start_lingering(test, cancel_and_resubmit);

	lab_wait(test, req);
	lab_wait(test, req);
	expect_calls(test, req, 2);
}

static void linger_and_resubmit(struct lab_request *req)
{
	lab_linger(req);
	req->during = NULL;
	WARN_ON(lab_submit(req, 0));
}

static void cancel_during_callback_that_resubmits(struct kunit *test)
{
	struct lab_request *req = start_lingering(test, linger_and_resubmit);
	struct canceller *canceller = start_blocked_cancel(test, req);

	complete(req->data);
	flush_work(&canceller->work);
	expect_calls(test, req, 1);
}

/* As when the slab gives a new rdma_cm id the address of one whose callback is returning */
static void cancel_of_handle_reused_during_callback(struct kunit *test)
{
	struct lab_request *old = start_lingering(test, lab_linger);
	struct lab_request *new = lab_request(test, SILENT);
	struct canceller *canceller;

	KUNIT_ASSERT_EQ(test, rdma_resolve_ip(NULL, &new->dst.sa, &old->addr, 0, lab_callback,
					      false, new), 0);
	canceller = start_blocked_cancel(test, old);
	complete(old->data);
	flush_work(&canceller->work);
	expect_calls(test, new, 0);
}

/* They are woken in batches, and the cancels come in between. */
static void cancel_does_not_swallow_a_wake_up(struct kunit *test)
{
	struct lab_request *reqs[80], *blocker;
	ktime_t released;
	int i;

	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		reqs[i] = lab_request(test, SILENT);
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		KUNIT_ASSERT_EQ(test, lab_submit(reqs[i], LAB_LONG_MS), 0);

	blocker = start_lingering(test, lab_linger);
	lab_set_neighbour(SILENT, lab_mac, NUD_REACHABLE);
	for (i = 0; i < ARRAY_SIZE(reqs); i++)
		if (i % 20)
			rdma_addr_cancel(&reqs[i]->addr);
	released = ktime_get();
	complete(blocker->data);

	for (i = 0; i < ARRAY_SIZE(reqs); i += 20) {
		KUNIT_EXPECT_EQ(test, lab_wait(test, reqs[i]), 0);
		KUNIT_EXPECT_LT(test, ktime_ms_delta(reqs[i]->called, released), 400);
	}
}

/* In a burst, most hits reach the worker without passing through the index. */
static void cancel_in_a_burst(struct kunit *test)
{
	const int count = 1000;
	struct lab_request **reqs = kunit_kcalloc(test, count, sizeof(*reqs), GFP_KERNEL);
	int *expected = kunit_kcalloc(test, count, sizeof(*expected), GFP_KERNEL);
	int i, wrong = 0;

	KUNIT_ASSERT_TRUE(test, reqs && expected);
	for (i = 0; i < count; i++)
		reqs[i] = lab_request(test, LOCAL);

	for (i = 0; i < count; i++) {
		KUNIT_ASSERT_EQ(test, lab_submit(reqs[i], 0), 0);
		expected[i] = 1;
		if (i % 50 == 25) {
			rdma_addr_cancel(&reqs[i]->addr);
			expected[i] = atomic_read(&reqs[i]->calls);
		}
	}

	for (i = 0; i < count; i++)
		if (expected[i])
			lab_wait(test, reqs[i]);
	expect_calls(test, reqs[count - 1], 1);
	for (i = 0; i < count; i++)
		wrong += atomic_read(&reqs[i]->calls) != expected[i];
	KUNIT_EXPECT_EQ(test, wrong, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(timeouts_come_in_order_and_never_early),
	KUNIT_CASE(largest_timeouts_do_not_overflow),
	KUNIT_CASE(hit_is_called_back_from_another_task),
	KUNIT_CASE(refusal_is_not_called_back),
	KUNIT_CASE(result_is_untouched_until_success),
	KUNIT_CASE(callback_frees_its_handle),
	KUNIT_CASE(callback_resubmits),
	KUNIT_CASE(cancel_of_unknown_or_finished_request),
	KUNIT_CASE(cancel_before_reply),
	KUNIT_CASE(cancel_between_reply_and_attempt),
	KUNIT_CASE(cancel_during_attempt),
	KUNIT_CASE(cancel_between_result_and_callback),
	KUNIT_CASE(cancel_twice_during_callback),
	KUNIT_CASE(cancel_from_own_callback),
	KUNIT_CASE(cancel_during_callback_that_resubmits),
	KUNIT_CASE(cancel_of_handle_reused_during_callback),
	KUNIT_CASE(cancel_does_not_swallow_a_wake_up),
	KUNIT_CASE(cancel_in_a_burst),
	{}
};

LAB_SUITE(engine, cases);
