// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Have every device that a program opens call itself iWARP. Debian's kernels lack siw. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	typeof(ibv_open_device) *real = dlsym(RTLD_NEXT, __func__);

	device->transport_type = IBV_TRANSPORT_IWARP;
	return real(device);
}
