#include "review.h"

#include <stdlib.h>

#include "trouble.h"
#include "util/hash.h"

#define EVENTS_KEPT 8

/* A peer or an endpoint at one time. */
struct mark {
	uint64_t key;
	double sent_bytes, received_bytes, sent, received, remote, polls, host_has_taken;
	uint64_t silence_began; /* 0 unless it is quiet */
};

struct reviewer {
	const struct baseline *before;
	struct baseline after;
	bool is_mpi;
};

static int compare_marks(const void *first, const void *second)
{
	const struct mark *a = first, *b = second;

	return (a->key > b->key) - (a->key < b->key);
}

static struct mark mark_of(const json_t *owner, uint64_t scope)
{
	struct mark mark = {
		.key = weft_hash_mix(scope, bits_of(owner, "id")),
		.sent_bytes =
			counter_of(owner, "core_sent_bytes") + counter_of(owner, "shm_sent_bytes"),
		.received_bytes = counter_of(owner, "core_received_bytes") +
				  counter_of(owner, "shm_received_bytes"),
		.sent = counter_of(owner, "eager_sent") + counter_of(owner, "rendezvous_sent"),
		.received = counter_of(owner, "eager_received") +
			    counter_of(owner, "rendezvous_received"),
		.remote = counter_of(owner, "rma_started") + counter_of(owner, "rma_served") +
			  counter_of(owner, "atomics_started") +
			  counter_of(owner, "atomics_served"),
		.polls = number_of(owner, "polls"),
		.host_has_taken = number_of(owner, "host_has_taken"),
		.silence_began = bits_of(owner, "silence_began"),
	};

	for (const char *letter = text_of(owner, "address"); *letter; letter++)
		mark.key = weft_hash_mix(mark.key, (uint64_t)*letter);
	return mark;
}

/* Sets the rates of a peer or an endpoint. scope tells the peers of different endpoints apart. */
static struct change compare(struct reviewer *reviewer, json_t *owner, uint64_t scope)
{
	const struct baseline *before = reviewer->before;
	struct baseline *after = &reviewer->after;
	const struct mark now = mark_of(owner, scope), *then = NULL;
	double time = after->at - before->at;
	json_t *rates;

	after->marks = make_room(after->marks, after->count, sizeof(now));
	after->marks[after->count++] = now;
	json_object_del(owner, "polls");
	json_object_del(owner, "host_has_taken");
	json_object_del(owner, "silence_began");
	if (before->count && time > 0)
		then = bsearch(&now, before->marks, before->count, sizeof(now), compare_marks);
	if (!then)
		return (struct change){ 0 };
	rates = object_at(owner, "rates");
	set_count(rates, "sent_bytes", weft_max(now.sent_bytes - then->sent_bytes, 0) / time);
	set_count(rates, "received_bytes",
		  weft_max(now.received_bytes - then->received_bytes, 0) / time);
	set_count(rates, "operations",
		  weft_max(now.sent + now.received + now.remote - then->sent - then->received -
				   then->remote,
			   0) /
			  time);
	/* Somebody else's look may just have sent it a probe. */
	if (then->host_has_taken && now.host_has_taken > then->host_has_taken)
		json_object_set_new(owner, "host_answers", json_true());
	if (now.polls != then->polls)
		json_object_set_new(owner, "polling", json_true());
	return (struct change){
		.stayed_silent = has(owner, "silent") && now.silence_began == then->silence_began,
		.has_sent = now.received != then->received,
		.has_taken = now.sent != then->sent,
	};
}

static int compare_ages(const void *first, const void *second)
{
	double a = number_of(*(json_t *const *)first, "age");
	double b = number_of(*(json_t *const *)second, "age");

	return (a > b) - (a < b);
}

/* Adds the peer's events to the endpoint's list of the latest. */
static void gather_events(json_t *endpoint, json_t *peer)
{
	json_t *latest = list_at(endpoint, "events"), *copy;

	each_element (event, peer, "events") {
		size_t place = json_array_size(latest);

		for (json_t *other; place; place--) {
			other = json_array_get(latest, place - 1);
			if (compare_ages(&other, &event) <= 0)
				break;
		}
		if (place == EVENTS_KEPT || !json_is_object(event))
			return;
		copy = json_copy(event);
		set_text(copy, "peer", "%s", text_of(peer, "address"));
		json_array_insert_new(latest, place, copy);
		json_array_remove(latest, EVENTS_KEPT);
	}
}

static void review_endpoint(struct reviewer *reviewer, json_t *endpoint, size_t most_peers)
{
	struct change change = compare(reviewer, endpoint, 0);
	json_t *troubles = object_at(endpoint, "troubles");
	size_t count = length_of(endpoint, "peers");

	judge_endpoint(endpoint, &change, reviewer->is_mpi);
	each_element (peer, endpoint, "peers") {
		const char *trouble;

		change = compare(reviewer, peer, bits_of(endpoint, "id"));
		judge_peer(peer, &change, endpoint, reviewer->is_mpi);
		gather_events(endpoint, peer);
		trouble = trouble_name(trouble_of(peer));
		if (trouble_of(peer) != TROUBLE_NONE)
			set_count(troubles, trouble, number_of(troubles, trouble) + 1);
	}
	sort_list(endpoint, "peers", compare_troubles, most_peers);
	set_count(endpoint, "peers_left_out", (double)(count - length_of(endpoint, "peers")));
}

void review(json_t *process, struct baseline *baseline, double now, size_t most_peers)
{
	struct reviewer reviewer = { baseline, { .at = now }, has(process, "rank") };
	json_t *complete = json_array();

	each_element (endpoint, process, "endpoints") {
		if (has(endpoint, "incomplete") || !json_is_object(endpoint))
			continue;
		review_endpoint(&reviewer, endpoint, most_peers);
		json_array_append(complete, endpoint);
		if (has(endpoint, "polling"))
			json_object_set_new(process, "polling", json_true());
	}
	json_object_set_new(process, "endpoints", complete);
	judge_process(process);
	if (reviewer.after.count)
		qsort(reviewer.after.marks, reviewer.after.count, sizeof(struct mark),
		      compare_marks);
	baseline_free(baseline);
	*baseline = reviewer.after;
}

void baseline_free(struct baseline *baseline)
{
	free(baseline->marks);
}
