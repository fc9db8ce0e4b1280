#include "peer/registration.h"

#include <string.h>

#include <rdma/fi_endpoint.h>

#include "peer/paths.h"
#include "peer/user_memory.h"

static struct weft_registration *weft_registration_of(struct weft_job *job)
{
	return weft_owner(job, struct weft_registration, job);
}

static void weft_registration_undo(struct weft_job *job)
{
	struct weft_registration *registration = weft_registration_of(job);

	while (registration->count)
		registration->transport->ops->deregister_memory(
			registration->mrs[--registration->count]);
}

static void weft_registration_free(struct weft_job *job)
{
	struct weft_registration *registration = weft_registration_of(job);

	weft_pool_put(&registration->worker->registrations, registration);
}

static void weft_registration_discard(struct weft_registration *registration, bool at_once)
{
	if (registration->pin) {
		weft_pin_put(registration->pin, at_once);
		registration->count = 0;
	}
	if (at_once || !registration->count || !registration->transport->slow_registration) {
		weft_registration_undo(&registration->job);
		weft_registration_free(&registration->job);
		return;
	}
	registration->job = (struct weft_job){ .run = weft_registration_undo,
					       .finish = weft_registration_free };
	weft_runtime_submit(&registration->worker->runtime, &registration->job);
}

static void weft_registration_make(struct weft_job *job)
{
	struct weft_registration *registration = weft_registration_of(job);
	struct weft_transport *transport = registration->transport;

	for (size_t i = 0; i < registration->wanted; i++) {
		const struct iovec *memory = &registration->iov[i];
		struct weft_range *range = &registration->ranges[i];

		if (registration->gpus[i].driver)
			registration->mrs[i] = weft_transport_register_gpu(
				transport, memory, registration->gpus[i], NULL,
				registration->access, range);
		else
			registration->mrs[i] = transport->ops->register_memory(
				transport, registration->link, memory, registration->access, range);
		if (!registration->mrs[i]) {
			weft_registration_undo(job);
			return;
		}
		registration->count++;
	}
}

static void weft_registration_wake(struct weft_op *op)
{
	weft_peer_wake(op->peer, WEFT_AWAITS_REGISTRATION);
}

static void weft_registration_made(struct weft_job *job)
{
	struct weft_registration *registration = weft_registration_of(job);

	registration->pending = false;
	if (registration->op)
		registration->resume(registration->op);
	else
		weft_registration_discard(registration, false);
}

/* Fills the registration in from its pin, which is not pending, or else lets go of the pin. */
static bool weft_registration_use_pin(struct weft_registration *registration)
{
	struct weft_pin *pin = registration->pin;

	for (size_t i = 0; i < registration->wanted; i++) {
		registration->mrs[i] = pin->mr;
		if (!weft_pin_locate(pin, &registration->iov[i], &registration->ranges[i])) {
			weft_pin_put(pin, false);
			registration->pin = NULL;
			return false;
		}
	}
	registration->count = registration->wanted;
	return true;
}

static void weft_registration_submit(struct weft_registration *registration)
{
	registration->pending = true;
	registration->job = (struct weft_job){ .run = weft_registration_make,
					       .finish = weft_registration_made };
	weft_runtime_submit(&registration->worker->runtime, &registration->job);
}

static void weft_registration_pin_made(struct weft_job *job)
{
	struct weft_registration *registration = weft_registration_of(job);

	if (weft_registration_use_pin(registration) || registration->pin_only || !registration->op)
		weft_registration_made(job);
	else
		weft_registration_submit(registration);
}

/* Registers with a device, by the pin of the descriptor's region if that can be had. */
static void weft_registration_start_slowly(struct weft_registration *registration,
					   const void *descriptor)
{
	if (descriptor)
		registration->pin = weft_pin_get(registration->worker, registration->transport,
						 descriptor, registration->access);
	if (registration->pin && registration->pin->pending) {
		registration->pending = true;
		registration->job.finish = weft_registration_pin_made;
		weft_list_append(&registration->pin->waiters, &registration->job.node);
	} else if (!(registration->pin && weft_registration_use_pin(registration)) &&
		   !registration->pin_only) {
		weft_registration_submit(registration);
	}
}

/* The descriptor that all of the op's memory has, or NULL. */
static const void *weft_registration_descriptor(const struct weft_op *op)
{
	for (size_t i = 1; i < op->count; i++) {
		if (op->desc[i] != op->desc[0])
			return NULL;
	}
	return op->count ? op->desc[0] : NULL;
}

static void weft_registration_let_go(const struct weft_op *op, struct weft_registration **place)
{
	struct weft_registration *registration = *place;

	if (!registration)
		return;
	*place = NULL;
	registration->op = NULL;
	/*
	 * For a served read, deregister at once: the region's fi_close may return in another thread
	 * next, and must leave no valid key behind.
	 */
	if (!registration->pending)
		weft_registration_discard(registration, op->kind & FI_REMOTE_READ);
}

/* Notes where each element is. False if some are on a GPU that the transport may not reach. */
static bool weft_registration_locate(struct weft_registration *registration,
				     const struct weft_op *op)
{
	const struct weft_endpoint *endpoint = op->peer->endpoint;

	memset(registration->gpus, 0, sizeof(registration->gpus));
	if (weft_likely(!op->on_gpu))
		return true;
	if (!registration->transport->ops->register_gpu_memory ||
	    endpoint->gpu_access == FI_HMEM_P2P_DISABLED)
		return false;
	for (size_t i = 0; i < op->count; i++)
		registration->gpus[i] = weft_user_locate(endpoint, &op->iov[i]);
	return true;
}

static enum weft_blocker weft_registration_acquire_for(struct weft_op *op,
						       struct weft_registration **place,
						       const struct weft_link *link,
						       uint64_t access, bool pin_only)
{
	struct weft_registration *registration = *place;
	struct weft_peer *peer = op->peer;

	if (registration && registration->link == link->id && registration->access == access)
		return registration->pending ? WEFT_AWAITS_REGISTRATION : WEFT_NOT_BLOCKED;
	/* The op may have been registered while it waited, for an earlier link or protocol. */
	weft_registration_let_go(op, place);
	registration = weft_pool_get(&peer->worker->registrations);
	if (!registration)
		return WEFT_NOT_BLOCKED;
	*place = registration;
	registration->worker = peer->worker;
	registration->transport = link->transport;
	registration->link = link->id;
	registration->op = op;
	registration->resume = weft_registration_wake;
	registration->pending = false;
	registration->pin = NULL;
	registration->pin_only = pin_only;
	registration->wanted = op->count;
	registration->count = 0;
	registration->access = access;
	memcpy(registration->iov, op->iov, op->count * sizeof(op->iov[0]));
	if (!weft_registration_locate(registration, op))
		return WEFT_NOT_BLOCKED;
	if (link->transport->slow_registration)
		weft_registration_start_slowly(registration, weft_registration_descriptor(op));
	else
		weft_registration_make(&registration->job);
	return registration->pending ? WEFT_AWAITS_REGISTRATION : WEFT_NOT_BLOCKED;
}

enum weft_blocker weft_registration_acquire(struct weft_op *op, uint64_t access)
{
	return weft_registration_acquire_for(op, &op->registration, op->peer->hot->link, access,
					     false);
}

enum weft_blocker weft_registration_acquire_pin(struct weft_op *op, uint64_t access)
{
	return weft_registration_acquire_for(op, &op->registration, op->peer->hot->link, access,
					     true);
}

bool weft_registration_open_stripe(struct weft_op *op)
{
	struct weft_worker *worker = op->peer->worker;

	if (op->stripe)
		return true;
	op->stripe = weft_os_zalloc(sizeof(*op->stripe));
	if (!op->stripe)
		return false;
	/* A tcp core serves reads only while it is polled. */
	if (!worker->stripes++) {
		weft_each_transport (transport, worker)
			transport->resting = false;
	}
	return true;
}

enum weft_blocker weft_registration_acquire_side(struct weft_op *op, unsigned rail, uint64_t access)
{
	return weft_registration_acquire_for(op, &op->stripe->registrations[rail],
					     op->peer->hot->paths->paths[rail].link, access, false);
}

void weft_registration_release(struct weft_op *op)
{
	weft_registration_let_go(op, &op->registration);
	if (weft_likely(!op->stripe))
		return;
	for (size_t i = 0; i < WEFT_RAILS_MAX; i++)
		weft_registration_let_go(op, &op->stripe->registrations[i]);
	weft_os_free(op->stripe);
	op->stripe = NULL;
	op->peer->worker->stripes--;
}
