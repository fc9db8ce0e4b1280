/* Reads and writes that an RDMA device serves under a lease. */
#include <sys/mman.h>
#include <unistd.h>

#include "harness/test.h"
#include "support/environment.h"

#define NATIVE "NATIVE_WRITES=1"

static void needs_device(void)
{
	if (over_sockets() || shared_memory_is_on() || links_are_checked())
		skip("needs verbs, with shared memory and checksums off");
}

/* Returns a region of the target's on which the initiator has a lease. */
static struct region *lease(struct node *initiator, struct node *target, size_t size)
{
	struct region *region = region_open(target, size, REMOTE_ACCESS);
	uint64_t before = totals(initiator).leases;

	succeeds(READ(initiator, region, .size = 1));
	check_equal(totals(initiator).leases, before + 1);
	return region;
}

TOUR_TEST(leases, serve_every_size_and_shape)
{
	static const size_t sizes[] = { 4, 300, 16 * KIB, 16 * KIB + 1, 256 * KIB };
	struct node *a, *b;
	struct region *region;
	size_t count = 0;

	needs_device();
	a = NODE(.settings = NATIVE);
	b = NODE(.settings = NATIVE, .mr_mode = WEFT_MR_BASIC);
	region = lease(a, b, 257 * KIB);
	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++, count += 2) {
		size_t size = sizes[i / 2], pieces = i % 2 ? 3 : 1, ranges = i % 2 ? 4 : 1;
		struct op *write = WRITE(a, region, .size = size, .offset = 7, .pieces = pieces,
					 .ranges = ranges),
			  *read;

		during("%zu bytes in %zu pieces", size, pieces);
		succeeds(write);
		check(is_written(write, region));
		read = READ(a, region, .size = size, .offset = 7, .pieces = pieces,
			    .ranges = ranges);
		succeeds(read);
		check(pattern_matches(read->landed, size, write->pattern, 0));
	}
	if (strstr(a->info->fabric_attr->name, "iWARP"))
		skip("writes are never native over iWARP");
	check_equal(totals(a).rma_native, count);
	check_equal(totals(b).rma_served, 1);
}

TOUR_TEST(leases, let_no_mistake_reach_the_device)
{
	struct node *a, *b;
	struct region *region, *read_only;

	needs_device();
	a = NODE(.settings = NATIVE);
	b = NODE(.settings = NATIVE);
	region = lease(a, b, 64);
	read_only = region_open(b, 64, FI_REMOTE_READ);
	succeeds(READ(a, read_only, .size = 8));
	fails(WRITE(a, read_only, .size = 8), FI_EACCES, FI_WEFT_BAD_ACCESS);
	fails(READ(a, region, .size = 8, .offset = 57), FI_EACCES, FI_WEFT_BAD_RANGE);
	fails(WRITE(a, region, .size = 8, .offset = SIZE_MAX - 3), FI_EACCES, FI_WEFT_BAD_RANGE);
	release(&region->mr->fid);
	fails(READ(a, region, .size = 8), FI_ENOKEY, FI_WEFT_BAD_KEY);
	fails(WRITE(a, region, .size = 8), FI_ENOKEY, FI_WEFT_BAD_KEY);
	check_equal(totals(a).leases, 1);
	check_equal(totals(a).breaks, 0);
}

TOUR_TEST(leases, leave_counted_accesses_to_software)
{
	struct fid_cntr *reads, *writes, *of_region;
	struct node *a, *b, *counting;
	struct region *region;

	needs_device();
	a = NODE(.settings = NATIVE);
	b = NODE(.settings = NATIVE, .caps = FI_RMA_EVENT);
	counting = NODE(.settings = NATIVE, .caps = FI_RMA_EVENT, .stage = STAGE_BOUND);
	reads = counter_bind(counting, FI_REMOTE_READ, FI_WAIT_NONE);
	writes = counter_bind(counting, FI_REMOTE_WRITE, FI_WAIT_NONE);
	node_enable(counting);
	region = region_open(counting, 64, REMOTE_ACCESS);
	for (int i = 0; i < 3; i++) {
		succeeds(READ(a, region, .size = 8));
		succeeds(WRITE(a, region, .size = 8));
	}
	check_equal(fi_cntr_read(reads), 3);
	check_equal(fi_cntr_read(writes), 3);

	of_region = counter_open(b, FI_WAIT_NONE);
	region = lease(a, b, 64);
	must(fi_mr_bind(region->mr, &of_region->fid, FI_REMOTE_WRITE));
	for (int i = 0; i < 3; i++)
		succeeds(WRITE(a, region, .size = 8));
	check_equal(fi_cntr_read(of_region), 3);
}

TOUR_TEST(leases, do_not_lose_injected_writes_at_close)
{
	struct node *a, *b;
	struct region *region;
	uint64_t words[100];

	needs_device();
	a = NODE(.settings = NATIVE);
	b = NODE(.settings = NATIVE);
	region = lease(a, b, sizeof(words));
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		words[i] = ~i;
		must(fi_inject_write(a->ep, &(uint64_t){ ~i }, sizeof(*words), address_of(a, b),
				     region->origin + i * sizeof(*words), region->key));
	}
	node_close_endpoint(a);
	check(!memcmp(region->bytes, words, sizeof(words)));
}

TOUR_TEST(leases, follow_new_pages_after_a_refresh)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	struct region region = { .size = 64 * KIB, .key = 0x1ea5e };
	struct node *a;

	needs_device();
	a = NODE();
	region.node = NODE();
	region.bytes = mmap(NULL, region.size, PROT_READ | PROT_WRITE, flags, -1, 0);
	check(region.bytes != MAP_FAILED);
	must(fi_mr_reg(region.node->domain, region.bytes, region.size, REMOTE_ACCESS, 0, region.key,
		       0, &region.mr, NULL));
	for (int round = 0; round < 2; round++) {
		unsigned pattern = region_fill(&region);

		reads(READ(a, &region, .size = region.size), pattern);
		reads(READ(a, &region, .size = region.size), pattern);
		check(mmap(region.bytes, region.size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1,
			   0) == region.bytes);
		must(fi_mr_refresh(region.mr, &(struct iovec){ region.bytes, region.size }, 1, 0));
	}
	check_equal(totals(a).rma_native, 2);
	close_object(region.mr);
	must(munmap(region.bytes, region.size));
}

/* Pinning such a region would fill the host's memory. */
TOUR_TEST(leases, are_not_given_for_vast_untouched_regions)
{
	struct region region = { .key = 0x1ea5e };
	struct node *a;

	needs_device();
	if (backend_has(BACKEND_SIMULATED))
		skip("needs the host's own memory");
	region.size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 4 * 3;
	a = NODE();
	region.node = NODE();
	region.bytes = mmap(NULL, region.size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	check(region.bytes != MAP_FAILED);
	must(fi_mr_reg(region.node->domain, region.bytes, region.size, REMOTE_ACCESS, 0, region.key,
		       0, &region.mr, NULL));
	succeeds(READ(a, &region, .size = 8));
	succeeds(READ(a, &region, .size = 256 * KIB));
	check_equal(totals(a).leases, 0);
	close_object(region.mr);
	must(munmap(region.bytes, region.size));
}
