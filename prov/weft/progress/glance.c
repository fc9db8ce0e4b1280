#include "progress/glance.h"

/* The time between glances, which is also how long a thread spins before it may yield. */
#define WEFT_GLANCE_INTERVAL (2 * WEFT_US)
/* While local traffic flows, a resting network is polled only this often. */
#define WEFT_REST_BUSY (20 * WEFT_US)

void weft_glance_review(struct weft_worker *worker)
{
	struct weft_transport *network = worker->network;
	bool has_local_peers = worker->local && !worker->local->idle;

	network->resting = has_local_peers && !worker->stripes && network->poll_is_costly &&
			   !network->idle && !network->used;
	network->used = false;
	for (struct weft_transport *rail = network; worker->runtime.has_rails && rail;
	     rail = rail->next) {
		if (rail->rail)
			rail->resting = !rail->main_links && !worker->stripes;
	}
	worker->glance.due =
		has_local_peers ? weft_min(worker->glance.due, worker->now) : WEFT_NEVER;
}

void weft_glance(struct weft_worker *worker)
{
	struct weft_transport *network = worker->network, *local = worker->local;
	struct weft_glance *glance = &worker->glance;
	bool quiet = glance->activity == worker->activity;
	/* A thread that comes late was computing, not waiting. */
	bool waits = quiet && worker->spinning && worker->now - glance->due < WEFT_GLANCE_INTERVAL;

	if (network->resting && (quiet || worker->now - glance->polled_at >= WEFT_REST_BUSY)) {
		glance->polled_at = worker->now;
		worker->activity += network->ops->poll(network);
	}
	if (waits && glance->activity == worker->activity && local->ops->is_crowded(local))
		worker->runtime.deferred |= WEFT_DEFERRED_YIELD;
	glance->activity = worker->activity;
	glance->due = worker->now + WEFT_GLANCE_INTERVAL;
}
