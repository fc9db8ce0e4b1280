/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An LD_PRELOAD wrapper for tests. Soft-RoCE takes the retry count that libfabric asks for to mean
 * "for ever"; with a lower one, a cut wire ends in a true "transport retry counter exceeded".
 * The accepting side takes its count from the connection request.
 */
#include <dlfcn.h>

#include <rdma/rdma_cma.h>

#define SHORT_RETRY_COUNT 2

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	int (*real)(struct rdma_cm_id *, struct rdma_conn_param *) =
		dlsym(RTLD_NEXT, "rdma_connect");

	if (conn_param)
		conn_param->retry_count = SHORT_RETRY_COUNT;
	return real(id, conn_param);
}
