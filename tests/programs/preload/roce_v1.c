// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Have every GID that a program reads be of RoCE v1, which rxe lacks. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
		      struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	typeof(_ibv_query_gid_ex) *real = dlsym(RTLD_NEXT, __func__);
	int err = real(context, port, index, entry, flags, size);

	entry->gid_type = IBV_GID_TYPE_ROCE_V1;
	return err;
}
