/* FI_HMEM in fi_getinfo, in regions and in an endpoint's options. */
#include <fcntl.h>
#include <unistd.h>

#include "harness/gpu_buffers.h"

API_TEST(gpu, offered_on_request)
{
	const int modes = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_HMEM;
	const struct fi_info *with = GPU_NODE(.mr_mode = modes)->info;
	const struct fi_info *without = NODE(.without_caps = FI_HMEM, .mr_mode = modes)->info;
	struct fi_info *all;

	check(with->caps & with->tx_attr->caps & with->rx_attr->caps & FI_HMEM);
	check_equal(with->domain_attr->mr_mode, FI_MR_HMEM);
	check(!((without->caps | without->tx_attr->caps | without->rx_attr->caps) & FI_HMEM));
	check_equal(without->domain_attr->mr_mode, 0);
	check_equal(GPU_NODE()->info->domain_attr->mr_mode, 0);
	must(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &all));
	for (const struct fi_info *info = all; info; info = info->next)
		check(!strstr(info->fabric_attr->prov_name, "weft") || !(info->caps & FI_HMEM));
	fi_freeinfo(all);
}

API_TEST(gpu, driver_is_not_asked_without_the_capability)
{
	struct standin *standin = needs_standin();
	struct node *plain = NODE(.without_caps = FI_HMEM), *capable = GPU_NODE();
	size_t questions = standin->questions;

	all_pass(plain, NODE(.without_caps = FI_HMEM));
	check_equal(standin->questions, questions);
	all_pass(plain, capable);
	check(standin->questions > questions);
}

/*
 * In spite of FI_MR_HMEM, MPICH injects from a GPU, and Open MPI's MPI_Mrecv passes a descriptor
 * where an array of them belongs.
 */
API_TEST(gpu, descriptors_are_missing)
{
	struct node *a = GPU_NODE(.mr_mode = FI_MR_HMEM), *b = GPU_NODE(.mr_mode = FI_MR_HMEM);
	struct region far = region_of(b, buffer_new(SMALL, true), SMALL, FI_HMEM_CUDA);
	const struct fi_msg msg = { .msg_iov = &(struct iovec){ far.bytes, SMALL },
				    .desc = fi_mr_desc(far.mr),
				    .iov_count = 1,
				    .addr = FI_ADDR_UNSPEC };
	uint8_t *source = buffer_new(SMALL, true);
	unsigned pattern = pattern_new();

	buffer_write(source, SMALL, pattern, 0);
	must(fi_recvmsg(b->ep, &msg, 0));
	must(fi_inject(a->ep, source, SMALL, address_of(a, b)));
	check_equal(next_entry(b).entry.err, 0);
	check(buffer_has(far.bytes, SMALL, pattern, 0, 0));
	release(&far.mr->fid);
	buffer_free(source, true);
	buffer_free(far.bytes, true);
}

TOUR_TEST(gpu, descriptors)
{
	struct node *a = GPU_NODE(.mr_mode = FI_MR_HMEM), *b = GPU_NODE(.mr_mode = FI_MR_HMEM);
	struct region near = region_of(a, buffer_new(LARGE, true), LARGE, FI_HMEM_CUDA);
	struct region far = region_of(b, buffer_new(LARGE, true), LARGE, FI_HMEM_CUDA);
	void *own = fi_mr_desc(near.mr), *theirs = fi_mr_desc(far.mr);
	uint64_t *words = (uint64_t *)near.bytes, fetched[3];
	fi_addr_t to = address_of(a, b);

	for (size_t i = 0; i < PROTOCOLS; i++) {
		const struct iovec source = { near.bytes, protocol_size(i) };
		const struct iovec sink = { far.bytes, protocol_size(i) };
		unsigned sent = pattern_new(), read = pattern_new();

		buffer_write(near.bytes, source.iov_len, sent, 0);
		must(fi_trecvv(b->ep, &sink, &theirs, 1, FI_ADDR_UNSPEC, 1, 0, NULL));
		must(fi_tsendv(a->ep, &source, &own, 1, to, 1, NULL));
		check(!next_entry(a).entry.err && !next_entry(b).entry.err);
		check(buffer_has(far.bytes, sink.iov_len, sent, 0, 0));
		buffer_write(far.bytes, sink.iov_len, read, 0);
		must(fi_read(a->ep, near.bytes, source.iov_len, own, to, 0, far.key, NULL));
		check_equal(next_entry(a).entry.err, 0);
		check(buffer_has(near.bytes, source.iov_len, read, 0, 0));
	}
	gpu_copy(words, (uint64_t[]){ 7, 8 }, 2 * sizeof(*words));
	must(fi_atomic(a->ep, &words[0], 1, own, to, 0, far.key, FI_UINT64, FI_ATOMIC_WRITE, NULL));
	must(fi_compare_atomic(a->ep, &words[1], 1, own, &words[0], own, &words[2], own, to, 0,
			       far.key, FI_UINT64, FI_CSWAP, NULL));
	must(fi_fetch_atomic(a->ep, &words[1], 1, own, &words[3], own, to, 0, far.key, FI_UINT64,
			     FI_SUM, NULL));
	for (int i = 0; i < 3; i++)
		check_equal(next_entry(a).entry.err, 0);
	gpu_copy(fetched, &words[2], 2 * sizeof(*words));
	gpu_copy(&fetched[2], far.bytes, sizeof(*words));
	check(fetched[0] == 7 && fetched[1] == 8 && fetched[2] == 16);
	release(&near.mr->fid);
	release(&far.mr->fid);
	buffer_free(near.bytes, true);
	buffer_free(far.bytes, true);
}

API_TEST(gpu, registration)
{
	struct node *a = GPU_NODE(.mr_mode = FI_MR_HMEM), *plain = NODE(.without_caps = FI_HMEM);
	uint8_t *memory = buffer_new(2 * LARGE, true);
	struct iovec iov = { memory, LARGE };
	struct fi_mr_attr attr = {
		.mr_iov = &iov, .iov_count = 1, .access = REMOTE_ACCESS, .iface = FI_HMEM_ZE
	};
	/* No card reads the file here, so any will do. */
	struct weft_mr_dmabuf dmabuf = { open("/dev/null", O_RDONLY), LARGE, LARGE, NULL };
	struct region region = { .node = a };
	struct op *write;

	check_equal(fi_mr_regattr(a->domain, &attr, 0, &region.mr), -FI_ENOSYS);
	check_warnings("no driver for the memory of interface", 1);
	attr.iface = FI_HMEM_CUDA;
	check_equal(fi_mr_regattr(plain->domain, &attr, FI_HMEM_DEVICE_ONLY, &region.mr),
		    -FI_EBADFLAGS);
	must(fi_mr_regattr(a->domain, &attr, FI_HMEM_DEVICE_ONLY, &region.mr));
	must(fi_close(&region.mr->fid));

	attr.mr_iov = (const void *)&dmabuf;
	check_equal(fi_mr_regattr(a->domain, &attr, WEFT_MR_DMABUF, &region.mr), -FI_EOPNOTSUPP);
	check_warnings("a dmabuf must be mapped", 1);
	dmabuf.base_addr = memory;
	check_equal(fi_mr_regattr(plain->domain, &attr, WEFT_MR_DMABUF, &region.mr), -FI_EBADFLAGS);
	must(fi_mr_regattr(a->domain, &attr, WEFT_MR_DMABUF, &region.mr));
	must_system(close(dmabuf.fd));
	write = WRITE(plain, &region, .size = LARGE, .flags = FI_DELIVERY_COMPLETE);
	succeeds(write);
	check(buffer_has(memory, 0, 0, 0, LARGE));
	check(buffer_has(memory + LARGE, LARGE, write->pattern, 0, 0));
	must(fi_close(&region.mr->fid));
	buffer_free(memory, true);
}

#define set_option(node, name, type, value) \
	fi_setopt(&(node)->ep->fid, FI_OPT_ENDPOINT, name, &(type){ value }, sizeof(type))

API_TEST(gpu, options)
{
	struct node *a = GPU_NODE(), *plain = NODE(.without_caps = FI_HMEM);
	size_t size = sizeof(int);
	int access;

	must(set_option(a, FI_OPT_FI_HMEM_P2P, int, FI_HMEM_P2P_PREFERRED));
	check_equal(set_option(a, FI_OPT_FI_HMEM_P2P, int, FI_HMEM_P2P_REQUIRED), -FI_EOPNOTSUPP);
	check_equal(set_option(a, FI_OPT_FI_HMEM_P2P, int, 9), -FI_EINVAL);
	check_equal(set_option(a, FI_OPT_FI_HMEM_P2P, bool, true), -FI_EINVAL);
	must(fi_getopt(&a->ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P, &access, &size));
	check_equal(access, FI_HMEM_P2P_PREFERRED);
	must(set_option(a, WEFT_OPT_CUDA_API_PERMITTED, bool, true));
	check_equal(set_option(a, WEFT_OPT_CUDA_API_PERMITTED, bool, false), -FI_EOPNOTSUPP);
	check_equal(set_option(plain, FI_OPT_FI_HMEM_P2P, int, 0), -FI_ENOPROTOOPT);
	check_equal(set_option(plain, WEFT_OPT_CUDA_API_PERMITTED, bool, false), -FI_ENOPROTOOPT);
}

/* It holds whichever side dials, and also when it is set after fi_getname. */
API_TEST(gpu, shared_memory_is_not_permitted)
{
	struct node *early = NODE(.stage = STAGE_BOUND), *late = NODE(.stage = STAGE_BOUND);
	struct node *usual = NODE();

	allow_core_traffic();
	node_learn_name(late);
	must(set_option(early, WEFT_OPT_SHARED_MEMORY_PERMITTED, bool, false));
	must(set_option(late, WEFT_OPT_SHARED_MEMORY_PERMITTED, bool, false));
	node_enable(early);
	node_enable(late);
	all_pass(early, usual);
	all_pass(usual, late);
	check_equal(totals(usual).shm_sent_bytes + totals(usual).shm_received_bytes, 0);
	must(set_option(usual, WEFT_OPT_SHARED_MEMORY_PERMITTED, bool, true));
	check_equal(set_option(usual, WEFT_OPT_SHARED_MEMORY_PERMITTED, bool, false),
		    -FI_EOPNOTSUPP);
}
