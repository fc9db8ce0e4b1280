/* Memory regions: fi_mr(3). */
#include "harness/test.h"

static void write_and_read(struct node *from, const struct region *region, size_t offset)
{
	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *write = WRITE(from, region, .size = protocol_size(i), .offset = offset),
			  *read;

		succeeds(write);
		check(is_written(write, region));
		read = READ(from, region, .size = protocol_size(i), .offset = offset);
		succeeds(read);
		check(pattern_matches(read->landed, protocol_size(i), write->pattern, 0));
	}
}

TOUR_TEST(regions, in_every_mode)
{
	static const int modes[] = { 0, WEFT_MR_SCALABLE, WEFT_MR_BASIC,
				     FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
					     FI_MR_PROV_KEY | FI_MR_ENDPOINT };
	struct node *a = NODE();

	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		struct node *b = NODE(.mr_mode = modes[i]);
		struct region *region = region_open(b, LARGE + 5, REMOTE_ACCESS);

		during("mode %#x", modes[i]);
		check_equal(b->info->domain_attr->mr_mode,
			    modes[i] & (WEFT_MR_SCALABLE | WEFT_MR_BASIC));
		must(fi_mr_bind(region->mr, &b->ep->fid, 0));
		must(fi_mr_enable(region->mr));
		write_and_read(a, region, 5);
		fails(WRITE(a, region, .size = 1, .offset = SIZE_MAX), FI_EACCES,
		      FI_WEFT_BAD_RANGE);
	}
}

/* MPICH does this for dynamic windows. */
API_TEST(regions, one_may_span_the_address_space)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, FI_SEND);
	struct fid_mr *mr;

	fails(WRITE(a, region, .size = 1), FI_ENOKEY, FI_WEFT_BAD_KEY);
	must(fi_mr_reg(b->domain, NULL, UINTPTR_MAX, REMOTE_ACCESS, 0, 0, 0, &mr, NULL));
	keep(&mr->fid);
	region->key = 0;
	region->origin = (uintptr_t)region->bytes;
	write_and_read(a, region, 0);
}

API_TEST(regions, each_call_registers_and_a_key_is_taken_once)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, FI_SEND);
	struct iovec iov = { region->bytes, LARGE };
	struct fi_mr_attr attr = { .mr_iov = &iov,
				   .iov_count = 1,
				   .access = REMOTE_ACCESS,
				   .requested_key = region->key,
				   .context = b };
	struct fid_mr *mr, *twin;

	must(fi_mr_regv(b->domain, &iov, 1, REMOTE_ACCESS, 0, region->key, 0, &mr, NULL));
	check_equal(fi_mr_regattr(b->domain, &attr, 0, &twin), -FI_ENOKEY);
	write_and_read(a, region, 0);
	await(!totals(b).pending_ops);
	must(fi_close(&mr->fid));
	fails(READ(a, region, .size = 1), FI_ENOKEY, FI_WEFT_BAD_KEY);

	must(fi_mr_regattr(b->domain, &attr, 0, &mr));
	keep(&mr->fid);
	check(mr->fid.fclass == FI_CLASS_MR && mr->fid.context == b && fi_mr_desc(mr));
	write_and_read(a, region, 0);
}

API_TEST(regions, bad_registrations)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	char bytes[2];
	struct iovec iov[] = { { bytes, 1 }, { bytes + 1, 1 } };
	struct fi_mr_attr keyed = {
		.mr_iov = iov, .iov_count = 1, .auth_key_size = 1, .auth_key = (uint8_t *)bytes
	};
	struct fid_mr *mr;

	check_equal(fi_mr_reg(a->domain, bytes, 1, REMOTE_ACCESS, 1, 0, 0, &mr, NULL), -FI_EINVAL);
	check_equal(fi_mr_reg(a->domain, bytes, SIZE_MAX, REMOTE_ACCESS, 0, 0, 0, &mr, NULL),
		    -FI_EINVAL);
	check_equal(fi_mr_reg(a->domain, bytes, 1, REMOTE_ACCESS, 0, 0, FI_RMA_PMEM, &mr, NULL),
		    -FI_EBADFLAGS);
	check_equal(fi_mr_reg(a->domain, bytes, 1, REMOTE_ACCESS, 0, FI_KEY_NOTAVAIL, 0, &mr, NULL),
		    -FI_EKEYREJECTED);
	check_equal(fi_mr_regv(a->domain, iov, a->info->domain_attr->mr_iov_limit + 1, FI_SEND, 0,
			       0, 0, &mr, NULL),
		    -FI_EINVAL);
	check_equal(fi_mr_regattr(a->domain, &keyed, 0, &mr), -FI_EINVAL);
	check_equal(fi_mr_regattr(a->domain, NULL, 0, &mr), -FI_EINVAL);

	region_open(a, 1, FI_SEND);
	check_equal(fi_close(&a->domain->fid), -FI_EBUSY);
}

/* struct fi_mr_attr as it is from libfabric 2.0 on. */
struct later_attr {
	_Alignas(8) uint8_t earlier[offsetof(struct fi_mr_attr, device) + sizeof(uint64_t)];
	void *hmem_data;
	size_t page_size;
	const struct fid_mr *base_mr;
	size_t sub_mr_cnt;
};

static int register_part(const struct region *base, size_t offset, size_t size, struct fid_mr **mr)
{
	struct iovec iov = { base->bytes + offset, size };
	struct fi_mr_attr attr = { .mr_iov = &iov, .iov_count = 1, .access = REMOTE_ACCESS };
	struct later_attr later = { .base_mr = base->mr };

	memcpy(later.earlier, &attr, sizeof(later.earlier));
	return fi_mr_regattr(base->node->domain, (void *)&later, 0, mr);
}

API_TEST(regions, a_part_lies_within_its_base_and_holds_it)
{
	struct region *base, part;
	struct node *a;

	needs_version(2, 0);
	a = NODE(.version = FI_VERSION(2, 0));
	base = region_open(a, LARGE + 8, FI_REMOTE_READ);
	part = (struct region){ .node = a, .bytes = base->bytes + 8 };
	check_equal(register_part(base, 9, LARGE, &part.mr), -FI_EINVAL);
	must(register_part(base, 8, LARGE, &part.mr));
	check_equal(fi_close(&base->mr->fid), -FI_EBUSY);
	write_and_read(a, &part, 0);
	must(fi_close(&part.mr->fid));
}

API_TEST(regions, raw_keys)
{
	struct node *a = NODE(), *b = NODE(.mr_mode = WEFT_MR_BASIC);
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS), mapped = *region;
	uint8_t raw[16];
	size_t size = 1;

	mapped.key = mapped.origin = 0;
	check_equal(fi_mr_raw_attr(region->mr, &mapped.origin, raw, &size, 0), -FI_ETOOSMALL);
	check_equal(size, b->info->domain_attr->mr_key_size);
	must(fi_mr_raw_attr(region->mr, &mapped.origin, raw, &size, 0));
	check_equal(fi_mr_map_raw(a->domain, mapped.origin, raw, size - 1, &mapped.key, 0),
		    -FI_EINVAL);
	must(fi_mr_map_raw(a->domain, mapped.origin, raw, size, &mapped.key, 0));
	write_and_read(a, &mapped, 0);
	must(fi_mr_unmap_key(a->domain, mapped.key));
}

API_TEST(regions, serve_every_endpoint_of_their_domain_and_no_other)
{
	struct node *a = NODE(), *b = NODE(), *sibling = NODE(.domain_of = b);
	struct region moved = *region_open(b, LARGE, REMOTE_ACCESS);

	moved.node = sibling;
	write_and_read(a, &moved, 0);
	moved.node = a;
	fails(READ(b, &moved, .size = 1), FI_ENOKEY, FI_WEFT_BAD_KEY);
}

/* The target may learn that a read is complete before the reader's DONE has reached it. */
API_TEST(regions, closing_one_right_after_a_read_keeps_the_connection)
{
	struct node *a, *b;

	/* The close waits only a few milliseconds, which a busy machine can exceed. */
	needs(BACKEND_SIMULATED);
	b = NODE(), a = NODE(.cq.wait_obj = FI_WAIT_UNSPEC);
	for (int turn = 0; turn < 5; turn++) {
		struct region *region = region_open(b, LARGE, FI_REMOTE_READ);
		unsigned pattern = region_fill(region);

		reads(READ(a, region, .size = LARGE), pattern);
		/* The reader sleeps. If its core has refused the DONE, its service thread sends it.
		 */
		must(fi_trywait(a->fabric, &(struct fid *){ &a->cq->fid }, 1));
		release(&region->mr->fid);
	}
	passes(a, b, SMALL);
	check_equal(totals(a).breaks, 0);
	check_equal(totals(b).rma_served, 5);
}

/* Once fi_close returns, the memory is the application's: it is neither written to nor sent. */
TOUR_TEST(regions, closing_one_in_mid_transfer_takes_it_back)
{
	struct node *a = NODE(), *b = NODE(), *c = NODE(.settings = "ZERO_COPY=0");

	for (int turn = 0; turn < 12; turn++) {
		struct node *from = turn & 2 ? c : a;
		struct region *region = region_open(b, huge_size(), REMOTE_ACCESS);
		unsigned pattern = region_fill(region);
		struct op *op;

		during("turn %d", turn);
		passes(from, b, SMALL);
		op = (turn & 1 ? remote_read : remote_write)(
			from, region, &(struct transfer){ .size = region->size });
		for (int i = 0; i < turn / 4 * 2; i++)
			progress();
		release(&region->mr->fid);
		memset(region->bytes, BLANK, region->size);
		if (outcome(op)->entry.err)
			fails(op, FI_ENOKEY, FI_WEFT_BAD_KEY);
		else if (turn & 1)
			reads(op, pattern);
		passes(from, b, LARGE);
		check(is_blank(region->bytes, region->size));
		op_free_buffers(op);
	}
	allow_warnings();
}
