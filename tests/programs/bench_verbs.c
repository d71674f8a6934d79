// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bench_verbs ah|qp|peers THREADS CALLS DEVICE SGID DGID [DEVICE SGID DGID]...
 * The mean time of ibv_create_ah(), or of ibv_modify_qp() to RTR. "peers" makes
 * one handle for each of THREADS * CALLS addresses from DGID on, in a shuffled order.
 * Each DEVICE SGID DGID gets a process of its own, and all start together.
 * A second number is the time from the first thread's start to the last one's end.
 */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define MAX_THREADS	64
#define MAX_BATCH	500

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
static struct {
	pthread_barrier_t barrier, done;
	struct timing {
		double total, start, end;
	} timings[MAX_THREADS];
} *shared;
static struct ibv_pd *pd;
static int calls, batch;
static void (*work)(struct timing *timing);

static void start_together(struct timing *timing)
{
	pthread_barrier_wait(&shared->barrier);
	timing->start = now();
}

/* A job makes its handles and keeps them. A run of full batches starts with one to warm up. */
static void create_ahs(struct timing *timing)
{
	struct ibv_ah *ahs[MAX_BATCH];

	start_together(timing);
	for (int done = batch == MAX_BATCH ? -batch : 0; done < calls; done += batch) {
		double start = now();

		for (int i = 0; i < batch; i++) {
			struct ibv_ah_attr attr = path;

			ahs[i] = ibv_create_ah(pd, &attr);
			MUST(ahs[i]);
		}
		if (done >= 0)
			timing->total += now() - start;
		for (int i = 0; i < batch; i++)
			MUST(!ibv_destroy_ah(ahs[i]));
	}
}

static void visit_peers(struct timing *timing)
{
	static int nr_threads;
	int first = calls * __atomic_fetch_add(&nr_threads, 1, __ATOMIC_RELAXED);
	int *order = calloc(calls, sizeof(*order));
	unsigned int seed = first;

	MUST(order);
	for (int i = 0; i < calls; i++) {
		int other = rand_r(&seed) % (i + 1);

		order[i] = order[other];
		order[other] = first + i;
	}

	start_together(timing);
	for (int i = 0; i < calls; i++) {
		struct ibv_ah_attr attr = path;

		attr.grh.dgid.global.interface_id =
			htobe64(be64toh(path.grh.dgid.global.interface_id) + order[i]);
		MUST(ibv_create_ah(pd, &attr));
	}
	timing->total = now() - timing->start;
	free(order);
}

static void modify_qps(struct timing *timing)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_attr attr = { .port_num = 1, .path_mtu = IBV_MTU_1024, .ah_attr = path };
	struct ibv_qp *qp = cq ? ibv_create_qp(pd, &init) : NULL;

	MUST(qp);
	start_together(timing);
	for (int i = 0; i < calls; i++) {
		double start;

		attr.qp_state = IBV_QPS_INIT;
		MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				    IBV_QP_ACCESS_FLAGS));
		attr.qp_state = IBV_QPS_RTR;
		start = now();
		MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
		timing->total += now() - start;
		attr.qp_state = IBV_QPS_RESET;
		MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	}
}

static void *run_thread(void *data)
{
	struct timing *timing = data;

	work(timing);
	timing->end = now();
	return NULL;
}

static void run_process(char **words, int count, struct timing *timings)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	pthread_t threads[MAX_THREADS];
	struct ibv_context *context;
	union ibv_gid sgid, gid;

	MUST(device && inet_pton(AF_INET6, words[1], &sgid) == 1 &&
	     inet_pton(AF_INET6, words[2], &path.grh.dgid) == 1);
	while (*device && strcmp(ibv_get_device_name(*device), words[0]))
		device++;
	context = *device ? ibv_open_device(*device) : NULL;
	pd = context ? ibv_alloc_pd(context) : NULL;
	MUST(pd);
	while (!ibv_query_gid(context, 1, path.grh.sgid_index, &gid) &&
	       memcmp(&gid, &sgid, sizeof(gid)))
		MUST(++path.grh.sgid_index);

	for (int i = 0; i < count; i++)
		MUST(!pthread_create(&threads[i], NULL, run_thread, &timings[i]));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);

	/* Its teardown must not take a CPU from the others. */
	pthread_barrier_wait(&shared->done);
	exit(0);
}

int main(int argc, char **argv)
{
	int processes = (argc - 4) / 3, count, status;
	pthread_barrierattr_t attr;
	double total = 0, start = INFINITY, end = 0;

	MUST(processes > 0 && argc == 4 + 3 * processes);
	count = atoi(argv[2]);
	calls = atoi(argv[3]);
	batch = calls < MAX_BATCH ? calls : MAX_BATCH;
	work = !strcmp(argv[1], "ah") ? create_ahs : strcmp(argv[1], "qp") ? visit_peers : modify_qps;
	MUST(batch > 0 && (work != create_ahs || calls % batch == 0));

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	MUST(shared != MAP_FAILED && processes * count <= MAX_THREADS);
	MUST(!pthread_barrierattr_init(&attr) &&
	     !pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED) &&
	     !pthread_barrier_init(&shared->barrier, &attr, processes * count) &&
	     !pthread_barrier_init(&shared->done, &attr, processes));

	for (int i = 0; i < processes; i++)
		if (!fork())
			run_process(&argv[4 + 3 * i], count, &shared->timings[i * count]);
	for (int i = 0; i < processes; i++)
		MUST(wait(&status) > 0 && !status);

	for (struct timing *t = shared->timings; t < shared->timings + processes * count; t++) {
		total += t->total;
		start = MIN(start, t->start);
		end = MAX(end, t->end);
	}
	printf("%.9f %.9f\n", total / processes / count / calls, end - start);
	return 0;
}
