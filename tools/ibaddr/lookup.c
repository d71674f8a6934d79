// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From host names to addresses, many at a time, because each may wait for a name
 * server. getaddrinfo() cannot be interrupted, so a thread that takes too long
 * is left behind.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "peer.h"

#define MAX_THREADS	64
#define STACK_SIZE	(256 * 1024)
/* Even a local file takes time to read. */
#define MIN_TIMEOUT_MS	250
#define TICK_NS		50000000

/* It outlives lookup_names(), which is called once. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t finished;
	const struct lookup *lookup;	/* NULL once nobody waits */
	struct addrinfo hints;
	bool *ended;
	size_t next;
	size_t nr_ended;
	size_t threads;
	uint64_t answered_ms;
} work = { .lock = PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER };

void found_add(struct found *found, const struct address *address)
{
	for (size_t i = 0; i < found->count; i++)
		if (!address_compare(address, &found->addresses[i]))
			return;
	found->addresses = grow(found->addresses, found->count, sizeof(*address));
	found->addresses[found->count++] = *address;
}

static void end_locked(size_t i)
{
	work.ended[i] = true;
	if (++work.nr_ended == work.lookup->count)
		pthread_cond_signal(&work.finished);
}

static void *run_lookups(void *data);

/* Each name that is taken up starts another thread, so a few names need few. */
static void add_thread_locked(void)
{
	pthread_attr_t attr;
	pthread_t thread;
	int err;

	if (work.threads == MAX_THREADS || work.next == work.lookup->count)
		return;

	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	err = pthread_create(&thread, &attr, run_lookups, NULL);
	pthread_attr_destroy(&attr);

	work.threads += !err;
	if (!work.threads)
		die(EXIT_FAILED, "cannot start a thread: %s", strerror(err));
}

static int look_up(const char *name, struct found *found)
{
	struct address address;
	struct addrinfo *list;
	int err = getaddrinfo(name, NULL, &work.hints, &list);

	if (err)
		return err;

	if (list->ai_family == AF_INET6)
		found->ifindex = ((struct sockaddr_in6 *)list->ai_addr)->sin6_scope_id;
	for (const struct addrinfo *info = list; info; info = info->ai_next) {
		address_from_socket(&address, info->ai_addr);
		found_add(found, &address);
	}
	freeaddrinfo(list);
	return 0;
}

static void look_up_locked(size_t i, const char *name)
{
	struct found found = {};
	int err;

	add_thread_locked();
	pthread_mutex_unlock(&work.lock);
	err = look_up(name, &found);
	pthread_mutex_lock(&work.lock);

	if (work.lookup) {
		work.lookup->done(work.lookup->data, i, &found, err);
		if (err != EAI_AGAIN)
			work.answered_ms = now_ms();
		end_locked(i);
	}
	free(found.addresses);
}

/* Return: name number @i, or NULL if it has ended or is to be left out */
static char *open_name_locked(size_t i)
{
	char *name;

	if (work.ended[i])
		return NULL;
	name = work.lookup->name(work.lookup->data, i);
	if (!name)
		end_locked(i);
	return name;
}

static void search_file_locked(const struct lookup *lookup)
{
	etchosts_read(work.hints.ai_family);
	for (size_t i = 0; i < lookup->count; i++) {
		char *name = open_name_locked(i);
		struct found found = {};

		if (name)
			etchosts_find(name, &found);
		if (found.count) {
			lookup->done(lookup->data, i, &found, 0);
			end_locked(i);
		}
		free(found.addresses);
		free(name);
	}
	etchosts_free();
}

static void *run_lookups(void *data)
{
	pthread_mutex_lock(&work.lock);
	while (work.lookup && work.next < work.lookup->count) {
		size_t i = work.next++;
		char *name = open_name_locked(i);

		if (name)
			look_up_locked(i, name);
		free(name);
	}
	pthread_mutex_unlock(&work.lock);
	return data;
}

static void give_up_locked(const struct lookup *lookup)
{
	for (size_t i = 0; i < lookup->count; i++) {
		char *name = open_name_locked(i);

		if (name)
			lookup->done(lookup->data, i, NULL, EAI_AGAIN);
		free(name);
	}
}

/* Once no name has been answered for the timeout, all that are left end with EAI_AGAIN. */
void lookup_names(const struct lookup *lookup, const struct options *options)
{
	pthread_mutex_lock(&work.lock);
	work.lookup = lookup;
	work.hints.ai_family = options->src.len ? address_family(&options->src) : AF_UNSPEC;
	work.hints.ai_socktype = SOCK_STREAM;
	work.ended = must(calloc(lookup->count, sizeof(*work.ended)));
	if (lookup->any_order)
		search_file_locked(lookup);

	work.answered_ms = now_ms();
	add_thread_locked();

	while (work.nr_ended < lookup->count &&
	       now_ms() - work.answered_ms < MAX(options->timeout_ms, MIN_TIMEOUT_MS)) {
		uint64_t ns = now_ns() + TICK_NS;
		struct timespec until = { ns / 1000000000, ns % 1000000000 };

		progress("Looking up names", work.nr_ended, lookup->count);
		pthread_cond_clockwait(&work.finished, &work.lock, CLOCK_MONOTONIC, &until);
	}
	progress("Looking up names", lookup->count, lookup->count);

	give_up_locked(lookup);
	free(work.ended);
	work.lookup = NULL;
	pthread_mutex_unlock(&work.lock);
}
