/*
 * RMA reads and writes. Each region serves one access, or a few ordered accesses of one actor. When
 * they have completed, the region is sealed: it is filled with another pattern, which a repeated or
 * late write would damage. A later visit finds that pattern.
 */
#include <rdma/fi_rma.h>

#include "oracle/internal.h"

#define SEAL 0x5ea1ed00

struct region {
	struct region *next;
	struct actor *host;
	struct fid_mr *mr;
	uint64_t key;
	struct buffer memory;
	uint32_t contents; /* the stamp that it must hold after all accesses posted so far */
	struct op *last;
	unsigned pending;
	bool is_sealed;
	/*
	 * The first access that saw wrong contents. That is an error only if no access to the
	 * region fails, which is known at the end of the test.
	 */
	const struct op *suspect;
	bool has_failure;
};

static void suspect(struct region *region, const struct op *op, bool is_right)
{
	if (!is_right && !region->suspect)
		region->suspect = op;
}

static bool has_landed(const struct region *region)
{
	return buffer_holds(&region->memory, region->contents, region->memory.size);
}

static void seal(struct region *region)
{
	if (region->is_sealed)
		return;
	suspect(region, region->last, has_landed(region));
	region->is_sealed = true;
	buffer_fill(&region->memory, SEAL);
}

static struct region *region_open(struct op *op)
{
	struct region *region = sim_keep(sizeof(*region));
	struct actor *host = op->site->actor;
	uint64_t access = op->provoked != FI_WEFT_BAD_ACCESS ? FI_REMOTE_READ | FI_REMOTE_WRITE
			  : op->kind == OP_READ              ? FI_REMOTE_WRITE
							     : FI_REMOTE_READ;

	*region = (struct region){ .key = op->id, .contents = ~op->id, .last = op };
	if (!host || host->state != ACTOR_LIVE || op->provoked == FI_WEFT_BAD_KEY) {
		op->provoked = FI_WEFT_BAD_KEY;
		return region;
	}
	region->host = host;
	region->next = host->regions;
	host->regions = region;
	buffer_open(&region->memory, op->size, 1);
	buffer_fill(&region->memory, region->contents);
	sim_current = host->process;
	if (fi_mr_reg(host->node.domain, region->memory.pieces->iov_base, op->size, access, 0,
		      region->key, 0, &region->mr, NULL)) {
		require(host->process->denials, "cannot register memory");
		op->provoked = FI_WEFT_BAD_KEY;
	}
	return region;
}

static struct op *post(struct op *op, struct region *region)
{
	size_t cut = random_permille(300) ? random_below(op->size) : 0;
	struct fi_rma_iov ranges[] = {
		{ 0, cut, region->key },
		{ cut + (op->provoked == FI_WEFT_BAD_RANGE), op->size - cut, region->key },
	};
	struct fi_msg_rma message = {
		.msg_iov = op->buffer.pieces,
		.desc = op->descriptors,
		.iov_count = op->buffer.count,
		.addr = actor_address(op->actor, op->site),
		.rma_iov = cut ? ranges : ranges + 1,
		.rma_iov_count = cut ? 2 : 1,
		.context = op,
		.data = op->id,
	};

	sim_current = op->actor->process;
	op->region = region;
	op->expected = region->contents;
	if (op->kind == OP_WRITE)
		buffer_fill(&op->buffer, op->id);
	op_posted(op, (op->kind == OP_WRITE ? fi_writemsg : fi_readmsg)(op->actor->ep, &message,
									op->flags));
	if (op->state == OP_REFUSED)
		return op;
	region->last = op;
	region->pending++;
	if (op->kind == OP_WRITE && !op->provoked)
		region->contents = op->id;
	return op;
}

struct op *op_access(struct actor *actor, struct site *to, enum op_kind kind, size_t size,
		     uint64_t flags, enum fi_weft_cause provoked)
{
	struct op *op = op_open(actor, to, kind, size, flags);

	/* The provider need not check the key or the range of an empty access. */
	op->provoked = size ? provoked : FI_WEFT_OK;
	return post(op, region_open(op));
}

struct op *op_follow(struct op *access, enum op_kind kind)
{
	struct actor *actor = access->actor;

	if (access->provoked || access->region->is_sealed)
		return NULL;
	return post(
		op_open(actor, access->site, kind, access->size, actor->is_ordered ? 0 : FI_FENCE),
		access->region);
}

struct op *op_revisit(struct actor *actor, const struct op *access, enum op_kind kind,
		      uint64_t flags, enum fi_weft_cause provoked)
{
	struct region *region = access->region;
	const struct op *first = op_find(region->key), *last = region->last;
	struct op *op;

	if (first->provoked || !access->size || region->host->state != ACTOR_LIVE ||
	    region->pending || region->has_failure || region->suspect || !region->is_sealed ||
	    (last->flags & FI_REMOTE_CQ_DATA && !last->taken))
		return NULL;
	op_check(last, oracle.has_forgery || buffer_holds(&region->memory, SEAL, access->size),
		 "touched its region after it was over");
	op = op_open(actor, access->site, kind, access->size, flags);
	op->provoked = region->mr ? provoked : FI_WEFT_BAD_KEY;
	region->contents = SEAL;
	post(op, region);
	region->is_sealed = op->provoked || op->state == OP_REFUSED;
	return op;
}

bool op_region_is_idle(const struct op *access)
{
	return access->region->mr && !access->region->pending;
}

struct fid_mr *op_region_mr(const struct op *access)
{
	return access->region->mr;
}

static void region_close(struct region *region)
{
	sim_current = region->host->process;
	close_object(region->mr);
	seal(region);
}

void op_revoke(struct op *access)
{
	struct region *region = access->region;

	if (op_find(region->key)->provoked || !actor_can_act(region->host))
		return;
	sim_trace("the region of %s is closed", op_describe(access));
	for (struct op *op = region->last; op; op = op->earlier) {
		if (op->region == region && op->state == OP_PENDING)
			op->may_be_revoked = true;
	}
	region_close(region);
}

void access_complete(struct op *access)
{
	struct region *region = access->region;

	region->pending--;
	if (access->cause || op_is_forged(access)) {
		region->has_failure |= !access->provoked || op_is_forged(access);
		return;
	}
	op_check(access, !access->provoked || !access->size, "succeeds, though it is not allowed");
	if (!region->host)
		return;
	if (access->kind == OP_READ)
		suspect(region, access,
			buffer_holds(&access->buffer, access->expected, access->size));
	if (!region->pending && !region->has_failure)
		seal(region);
}

/* Whether this is the only access to its region. */
static bool is_alone(const struct op *access)
{
	return access->region->key == access->id && access->region->last == access;
}

void access_verify_cq_data(struct actor *actor, const struct fi_cq_err_entry *entry)
{
	struct op *write = op_find(entry->data);

	if (oracle.has_forgery)
		return;
	require(entry->flags & FI_REMOTE_CQ_DATA && write && write->kind == OP_WRITE,
		"reads a completion of nothing");
	op_check(write, write->flags & FI_REMOTE_CQ_DATA && !write->taken,
		 "gives its CQ data twice");
	op_check_reached(write, actor);
	write->taken = ++oracle.tick;
	if (!write->region->host || write->region->last != write || write->region->is_sealed)
		return;
	op_check(write, !is_alone(write) || has_landed(write->region),
		 "gives its CQ data before it lands");
	suspect(write->region, write, has_landed(write->region));
}

void access_precede(const struct op *send)
{
	const struct op *write = send->earlier;

	if (!send->actor->is_ordered && !(send->flags & FI_FENCE))
		return;
	if (write && write->kind == OP_WRITE && write->region->last == write &&
	    write->region->host && !write->region->is_sealed)
		suspect(write->region, send, has_landed(write->region));
}

void access_verify(const struct op *access)
{
	const struct region *region = access->region;

	if (!region->host || region->last != access || oracle.has_forgery)
		return;
	if (region->is_sealed)
		op_check(access, buffer_holds(&region->memory, SEAL, access->size),
			 "touched its region after it was over");
	else if (is_alone(access) && op_was_canceled_in_time(access))
		op_check(access, buffer_holds(&region->memory, access->expected, access->size),
			 "was canceled, and yet took effect");
	if (region->pending || region->has_failure)
		return;
	require(!region->suspect, "%s finds or leaves the wrong contents in region %u",
		op_describe(region->suspect), (unsigned)region->key);
	op_check(access, region->is_sealed || has_landed(region), "changed what it may not");
	if (access->state == OP_DONE && access->flags & FI_REMOTE_CQ_DATA &&
	    region->host->state == ACTOR_LIVE)
		op_check(access, access->taken, "never gives its CQ data");
}

void regions_close(struct actor *actor)
{
	for (struct region *region = actor->regions; region; region = region->next)
		region_close(region);
}

void regions_free(struct actor *actor)
{
	for (struct region *region = actor->regions; region; region = region->next)
		buffer_close(&region->memory);
}
