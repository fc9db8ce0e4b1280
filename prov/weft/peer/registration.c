#include "peer/registration.h"

#include <string.h>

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
		registration->mrs[i] = transport->ops->register_memory(
			transport, registration->link, &registration->iov[i], registration->access,
			&registration->ranges[i]);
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

enum weft_blocker weft_registration_acquire(struct weft_op *op, uint64_t access)
{
	struct weft_registration *registration = op->registration;
	struct weft_peer *peer = op->peer;

	if (registration && registration->link == peer->hot->link->id)
		return registration->pending ? WEFT_AWAITS_REGISTRATION : WEFT_NOT_BLOCKED;
	/* The op may have been registered while it waited, for an earlier link. */
	weft_registration_release(op);
	registration = weft_pool_get(&peer->worker->registrations);
	if (!registration)
		return WEFT_NOT_BLOCKED;
	op->registration = registration;
	registration->worker = peer->worker;
	registration->transport = weft_peer_carrier(peer);
	registration->link = peer->hot->link->id;
	registration->op = op;
	registration->resume = weft_registration_wake;
	registration->pending = weft_peer_carrier(peer)->slow_registration;
	registration->wanted = op->count;
	registration->count = 0;
	registration->access = access;
	memcpy(registration->iov, op->iov, op->count * sizeof(op->iov[0]));
	if (!registration->pending) {
		weft_registration_make(&registration->job);
		return WEFT_NOT_BLOCKED;
	}
	registration->job = (struct weft_job){ .run = weft_registration_make,
					       .finish = weft_registration_made };
	weft_runtime_submit(&peer->worker->runtime, &registration->job);
	return WEFT_AWAITS_REGISTRATION;
}

void weft_registration_release(struct weft_op *op)
{
	struct weft_registration *registration = op->registration;

	if (!registration)
		return;
	op->registration = NULL;
	registration->op = NULL;
	/*
	 * For a served read, deregister at once: the region's fi_close may return in another thread
	 * next, and must leave no valid key behind.
	 */
	if (!registration->pending)
		weft_registration_discard(registration, op->kind & FI_REMOTE_READ);
}
