// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Usage: bench_verbs ah|qp|peers THREADS CALLS DEVICE SGID DGID
 * The mean time of ibv_create_ah(), or of ibv_modify_qp() to RTR. "peers" makes
 * one handle for each of THREADS * CALLS addresses from DGID on, in a shuffled order.
 */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <pthread.h>

#include "bench.h"

#define MAX_THREADS	64
#define MAX_BATCH	500

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 };
static pthread_barrier_t barrier;
static struct ibv_pd *pd;
static int calls, batch;

/* A job makes its handles and keeps them. A run of full batches starts with one to warm up. */
static void *create_ahs(void *total)
{
	struct ibv_ah *ahs[MAX_BATCH];

	pthread_barrier_wait(&barrier);
	for (int done = batch == MAX_BATCH ? -batch : 0; done < calls; done += batch) {
		double start = now();

		for (int i = 0; i < batch; i++) {
			struct ibv_ah_attr attr = path;

			ahs[i] = ibv_create_ah(pd, &attr);
			MUST(ahs[i]);
		}
		if (done >= 0)
			*(double *)total += now() - start;
		for (int i = 0; i < batch; i++)
			MUST(!ibv_destroy_ah(ahs[i]));
	}
	return NULL;
}

static void *visit_peers(void *total)
{
	static int nr_threads;
	int first = calls * __atomic_fetch_add(&nr_threads, 1, __ATOMIC_RELAXED);
	int *order = calloc(calls, sizeof(*order));
	unsigned int seed = first;
	double start;

	MUST(order);
	for (int i = 0; i < calls; i++) {
		int other = rand_r(&seed) % (i + 1);

		order[i] = order[other];
		order[other] = first + i;
	}

	pthread_barrier_wait(&barrier);
	start = now();
	for (int i = 0; i < calls; i++) {
		struct ibv_ah_attr attr = path;

		attr.grh.dgid.global.interface_id =
			htobe64(be64toh(path.grh.dgid.global.interface_id) + order[i]);
		MUST(ibv_create_ah(pd, &attr));
	}
	*(double *)total = now() - start;
	free(order);
	return NULL;
}

static void *modify_qps(void *total)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_attr attr = { .port_num = 1, .path_mtu = IBV_MTU_1024, .ah_attr = path };
	struct ibv_qp *qp = cq ? ibv_create_qp(pd, &init) : NULL;

	MUST(qp);
	pthread_barrier_wait(&barrier);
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
		*(double *)total += now() - start;
		attr.qp_state = IBV_QPS_RESET;
		MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	double totals[MAX_THREADS] = {}, total = 0;
	pthread_t threads[MAX_THREADS];
	struct ibv_context *context;
	void *(*work)(void *total);
	union ibv_gid sgid, gid;
	int count;

	MUST(argc == 7 && device && inet_pton(AF_INET6, argv[5], &sgid) == 1 &&
	     inet_pton(AF_INET6, argv[6], &path.grh.dgid) == 1);
	count = atoi(argv[2]);
	calls = atoi(argv[3]);
	batch = calls < MAX_BATCH ? calls : MAX_BATCH;
	work = !strcmp(argv[1], "ah") ? create_ahs : strcmp(argv[1], "qp") ? visit_peers : modify_qps;
	MUST(batch > 0 && (work != create_ahs || calls % batch == 0));
	MUST(count <= MAX_THREADS && !pthread_barrier_init(&barrier, NULL, count));

	while (*device && strcmp(ibv_get_device_name(*device), argv[4]))
		device++;
	context = *device ? ibv_open_device(*device) : NULL;
	pd = context ? ibv_alloc_pd(context) : NULL;
	MUST(pd);
	while (!ibv_query_gid(context, 1, path.grh.sgid_index, &gid) &&
	       memcmp(&gid, &sgid, sizeof(gid)))
		MUST(++path.grh.sgid_index);

	for (int i = 0; i < count; i++)
		MUST(!pthread_create(&threads[i], NULL, work, &totals[i]));
	for (int i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		total += totals[i];
	}
	printf("%.9f\n", total / count / calls);
	return 0;
}
