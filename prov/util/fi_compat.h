/*
 * Parts of libfabric's ABI that some of the headers we build against lack or deprecate. They are
 * given by number, so that one binary is right under every library from 1.17 on. Needs no lock.
 */
#ifndef WEFT_FI_COMPAT_H
#define WEFT_FI_COMPAT_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

/* Deprecated by 2.0. */
#define WEFT_MR_BASIC (1 << 0)
#define WEFT_MR_SCALABLE (1 << 1)
#define WEFT_REG_MR (1ULL << 59)

/* Added since 1.17. */
#define WEFT_RESCAN (1ULL << 35)
#define WEFT_FIREWALL_ADDR (1ULL << 42) /* a flag of fi_av_insert, not a capability */
#define WEFT_EFIREWALLADDR 271
#define WEFT_SOCKADDR_IP 17
#define WEFT_PROGRESS_CONTROL_UNIFIED 3
#define WEFT_TAG_MAX_FORMAT (1ULL << 16)

#define WEFT_MR_DMABUF (1ULL << 40)
#define WEFT_OPT_CUDA_API_PERMITTED 10
#define WEFT_OPT_SHARED_MEMORY_PERMITTED 11

#define WEFT_FLOAT16 16
#define WEFT_BFLOAT16 17
#define WEFT_FLOAT8_E4M3 18
#define WEFT_FLOAT8_E5M2 19
#define WEFT_DIFF 19

/* With WEFT_MR_DMABUF, what fi_mr_attr.mr_iov points to. */
struct weft_mr_dmabuf {
	int fd;
	uint64_t offset;
	size_t len;
	void *base_addr;
};

/* The members of struct fi_mr_attr from device on, as API version 2.0 lays them out. */
struct weft_mr_attr_tail {
	uint64_t device;
	void *hmem_data;
	size_t page_size;
	struct fid_mr *base_mr;
};

static inline const struct weft_mr_attr_tail *weft_mr_attr_tail(const struct fi_mr_attr *attr)
{
	return (const void *)((const char *)attr + offsetof(struct fi_mr_attr, device));
}

/*
 * The members of struct fi_domain_attr from tclass on. Each exists only from the API version beside
 * it.
 */
struct weft_domain_attr_tail {
	uint32_t tclass;
	size_t max_ep_auth_key;      /* 1.20 */
	uint32_t max_group_id;       /* 2.0 */
	uint64_t max_cntr_value;     /* 2.5 */
	uint64_t max_err_cntr_value; /* 2.5 */
};

static inline struct weft_domain_attr_tail *weft_domain_attr_tail(const struct fi_domain_attr *attr)
{
	return (void *)((char *)attr + offsetof(struct fi_domain_attr, tclass));
}

#endif
