/* The simulated core's completion queue. */
#include <stdlib.h>

#include "core/objects.h"

void sim_cq_write(struct sim_cq *cq, struct sim_work *work)
{
	sim_works_add(&cq->entries, work);
	cq->flushed += work->error != 0;
	require(!sim_fabric_is_verbs(cq->domain->fabric) ||
			cq->entries.count - cq->flushed <= cq->entries.limit,
		"%s overruns the device's CQ of %zu entries", cq->domain->fabric->process->name,
		cq->entries.limit);
	sim_fabric_notify(cq->domain->fabric);
}

static void consume(struct sim_cq *cq, struct sim_work *work)
{
	cq->flushed -= work->error != 0;
	cq->committed -= !(work->flags & FI_RECV);
	free(sim_works_take(&cq->entries, work));
}

static ssize_t cq_read(struct fid_cq *fid, void *buffer, size_t count)
{
	struct sim_cq *cq = (struct sim_cq *)fid;
	struct fi_cq_msg_entry *entries = buffer;
	struct sim_work *work, *next;
	size_t filled = 0;

	sim_object_check(&fid->fid);
	sim_input_progress(cq->domain->fabric);
	if (count > 1 && random_permille(sim_core.quirks))
		count = 1;
	for (work = TAILQ_FIRST(&cq->entries.list); filled < count && work && !work->error;
	     work = next) {
		next = TAILQ_NEXT(work, entry);
		entries[filled++] = (struct fi_cq_msg_entry){
			.op_context = work->context,
			.flags = work->flags,
			.len = work->flags & FI_RECV ? work->length : 0,
		};
		consume(cq, work);
	}
	if (filled)
		return (ssize_t)filled;
	if (!cq->entries.count)
		return sim_found_empty(&fid->fid);
	return count ? -FI_EAVAIL : 0;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
	struct sim_cq *cq = (struct sim_cq *)fid;
	struct sim_work *work = TAILQ_FIRST(&cq->entries.list);

	sim_object_check(&fid->fid);
	if (!work || !work->error)
		return -FI_EAGAIN;
	/* A device leaves the opcode of a failed request undefined. */
	*entry = (struct fi_cq_err_entry){
		.op_context = work->context,
		.flags = sim_fabric_is_verbs(cq->domain->fabric) ? 0 : work->flags,
		.err = work->error,
		.prov_errno = work->status,
		.err_data = entry->err_data,
	};
	consume(cq, work);
	return 1;
}

/* The simulator never sleeps on a descriptor, so this gives -1, which poll(2) ignores. */
static int cq_control(struct fid *fid, int command, void *argument)
{
	sim_object_check(fid);
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	*(int *)argument = -1;
	return 0;
}

static int cq_close(struct fid *fid)
{
	struct sim_cq *cq = (struct sim_cq *)fid;

	sim_object_close(fid, cq->users);
	sim_works_drop(&cq->entries);
	cq->domain->fabric->cq = NULL;
	cq->domain->fabric->process->locked -= cq->locked;
	cq->domain->users--;
	return 0;
}

int sim_cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **result,
		void *context)
{
	static struct fi_ops fid_ops = {
		.size = sizeof(fid_ops),
		.close = cq_close,
		.control = cq_control,
	};
	static struct fi_ops_cq ops = { .size = sizeof(ops),
					.read = cq_read,
					.readerr = cq_readerr };
	struct sim_domain *domain = (struct sim_domain *)fid;
	struct sim_cq *cq;
	size_t locked;

	sim_object_check(&fid->fid);
	require(!domain->fabric->cq, "the simulated core has one CQ for a fabric");
	require(attr->format == FI_CQ_FORMAT_MSG, "the simulated CQ has FI_CQ_FORMAT_MSG alone");
	if (sim_fabric_is_verbs(domain->fabric) && attr->size > (size_t)sim_core.cq_limit)
		return -FI_EINVAL;
	locked = sim_queue_lock(domain->fabric, attr->size, SIM_CQ_ENTRY_BYTES);
	if (locked == SIZE_MAX)
		return -FI_ENOMEM;
	cq = sim_object_open(sizeof(*cq), FI_CLASS_CQ, &fid_ops, context);
	if (!cq) {
		sim_current->locked -= locked;
		return -FI_ENOMEM;
	}
	cq->locked = locked;
	cq->fid.ops = &ops;
	cq->domain = domain;
	sim_works_init(&cq->entries, attr->size ? attr->size : 1024);
	domain->fabric->cq = cq;
	domain->users++;
	*result = &cq->fid;
	return 0;
}
