/*
 * Reads an actor's completion queue, and checks each entry against the operation that was posted.
 */
#include <stdio.h>
#include <string.h>

#include "oracle/internal.h"
#include "world/log.h"

/*
 * The site whose address appears in an error's text. Several sites may have one name; one that a
 * fault excuses is then preferred.
 */
static struct site *site_named(const struct actor *actor, const struct op *op, const char *text)
{
	struct site *found = NULL;

	if (op && op->site)
		return site_is_named(op->site, text) ? op->site : NULL;
	for (struct site *site = oracle.sites; site < oracle.sites + oracle.site_count; site++) {
		if (site_is_named(site, text) && (!found || !actor_is_excused(actor, found)))
			found = site;
	}
	return found;
}

/*
 * Checks a failure that the test did not ask for. Its text must name the peer, and an injected
 * fault must excuse it. If the provider gave up on the peer, it must have said so at any log level.
 */
static void verify_loss(struct actor *actor, const struct op *op, enum fi_weft_cause cause,
			const char *text)
{
	struct site *site = site_named(actor, op, text);
	const char *what = op ? op_describe(op) : "an inject";

	if (!site && oracle.has_forgery)
		return;
	require(site, "%s fails without naming its peer: %s", what, text);
	require(actor_is_excused(actor, site), "%s fails for no fault: %s", what, text);
	if (cause == FI_WEFT_SILENT || cause == FI_WEFT_REFUSED)
		require(sim_log_count_unconditional(actor->process, "gave up on peer"),
			"%s fails, and no warning is printed: %s", what, text);
	if (!op || op->kind != OP_RECEIVE)
		actor->routes[site->index].last_error = ++oracle.tick;
}

/* Whether the operation itself asked for this error: by a cancel, a short buffer or a bad key. */
static bool is_asked_for(struct op *op, enum fi_weft_cause cause)
{
	switch (cause) {
	case FI_WEFT_CANCELED:
		return cancel_explains(op);
	case FI_WEFT_TRUNCATED:
		return op->kind == OP_RECEIVE;
	case FI_WEFT_NO_MATCH:
		return op->flags & FI_PEEK;
	default:
		return cause == op->provoked || (cause == FI_WEFT_BAD_KEY && op->may_be_revoked);
	}
}

static void verify_failure(struct actor *actor, struct op *op, const struct fi_cq_err_entry *entry)
{
	char room[256];
	const char *text = fi_cq_strerror(actor->node.cq, entry->prov_errno, entry->err_data, room,
					  sizeof(room));

	sim_trace("reads that %s failed: %s", op ? op_describe(op) : "an inject", text);
	require(entry->err > 0 && FI_WEFT_CAUSE(entry->prov_errno), "an error has no cause");
	if (!op || !is_asked_for(op, FI_WEFT_CAUSE(entry->prov_errno)))
		verify_loss(actor, op, FI_WEFT_CAUSE(entry->prov_errno), text);
	if (op) {
		op->cause = entry->prov_errno;
		snprintf(op->text, sizeof(op->text), "%s", text);
	}
}

static uint64_t flags_of(const struct op *op)
{
	switch (op->kind) {
	case OP_SEND:
		return FI_SEND | (op->flags & FI_TAGGED ? FI_TAGGED : FI_MSG);
	case OP_READ:
		return FI_RMA | FI_READ;
	case OP_WRITE:
		return FI_RMA | FI_WRITE;
	default:
		return FI_ATOMIC | (op->flags & FI_READ ? FI_READ : FI_WRITE);
	}
}

static void verify_entry(struct actor *actor, const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	struct op *op = entry->op_context;

	if (op) {
		require(op_find(op->id) == op && op->actor == actor, "reads a foreign context");
		op_check(op, op->state == OP_PENDING, "ends twice");
	}
	if (entry->err)
		verify_failure(actor, op, entry);
	else
		sim_trace("reads that %s is done", op ? op_describe(op) : "a peer's write");
	if (!op) {
		if (!entry->err)
			access_verify_cq_data(actor, entry);
		return;
	}
	if (op->kind != OP_RECEIVE)
		op_check(op, entry->flags == flags_of(op), "ends with flags %llx",
			 (unsigned long long)entry->flags);
	else if (!receive_complete(op, entry, source))
		return;
	if (op->kind == OP_READ || op->kind == OP_WRITE)
		access_complete(op);
	op_end(op, entry->err ? OP_FAILED : OP_DONE);
}

static bool poll_once(struct actor *actor)
{
	struct fi_cq_tagged_entry entries[8];
	fi_addr_t sources[weft_count(entries)];
	struct fi_cq_err_entry entry = { 0 };
	ssize_t count = fi_cq_readfrom(actor->node.cq, entries, weft_count(entries), sources);

	if (count == -FI_EAGAIN)
		return false;
	if (count == -FI_EAVAIL) {
		require(fi_cq_readerr(actor->node.cq, &entry, 0) == 1, "cannot read an error");
		verify_entry(actor, &entry, FI_ADDR_NOTAVAIL);
		return true;
	}
	require(count > 0, "fi_cq_readfrom returns %zd", count);
	for (ssize_t i = 0; i < count; i++) {
		/* The first members of fi_cq_err_entry are those of fi_cq_tagged_entry. */
		memcpy(&entry, &entries[i], sizeof(entries[i]));
		verify_entry(actor, &entry, sources[i]);
	}
	return true;
}

void actor_poll(struct actor *actor)
{
	sim_current = actor->process;
	while (poll_once(actor))
		;
	cancels_check(actor);
}
