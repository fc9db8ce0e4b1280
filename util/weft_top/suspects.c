/*
 * Each complaint is charged to one suspect, and so is each process that is held up. Faults come
 * first: a process that waits for one that is held up is held up by the same suspect. What then
 * remains is waiting that ends at a process that waits for nobody, or that goes in a circle.
 */
#include "suspects.h"

#include <stdlib.h>
#include <string.h>

#include "words.h"

#define EVIDENCE_MAX 4

/* What the inquiry knows of a member. Its complaints are together in the job's array. */
struct node {
	json_t *suspect;     /* what holds it up, or what it is; NULL until that is known */
	size_t first_waiter; /* the first complaint about it, or NOBODY */
	size_t own_wait;     /* its own most telling complaint of a wait, or NOBODY */
	bool is_visited;     /* by the search for circles */
};

/* Likewise of a complaint. */
struct edge {
	size_t to;          /* the member that it is about, or NOBODY */
	size_t next_waiter; /* the next complaint about that member, or NOBODY */
	bool is_charged;
};

struct inquiry {
	struct job *job;
	struct node *nodes;
	struct edge *edges;
	size_t *queue; /* members that have a suspect; those from head on are yet to pass it on */
	size_t head, tail;
	json_t *verdict;
	json_t *by_key; /* the suspects */
};

/* Finds or makes the suspect that has this cause and name. */
static json_t *suspect(struct inquiry *inquiry, const char *cause, const char *name,
		       struct words finding)
{
	json_t *found = object_at(inquiry->by_key, say("%s %s", cause, name).text);

	if (has(found, "cause"))
		return found;
	set_text(found, "cause", "%s", cause);
	set_text(found, "suspect", "%s", name);
	set_text(found, "finding", "%s", finding.text);
	set_count(found, "held_up", 0);
	set_count(found, "complaints", 0);
	json_array_append(list_at(inquiry->verdict, "suspects"), found);
	return found;
}

static void add_evidence(json_t *found, struct words evidence)
{
	if (length_of(found, "evidence") < EVIDENCE_MAX)
		json_array_append_new(list_at(found, "evidence"), json_string(evidence.text));
}

/* Returns whether the member had no suspect yet. */
static bool assign(struct inquiry *inquiry, size_t member, json_t *found)
{
	if (inquiry->nodes[member].suspect)
		return false;
	inquiry->nodes[member].suspect = found;
	inquiry->queue[inquiry->tail++] = member;
	return true;
}

static bool holds_up(enum trouble trouble)
{
	return trouble < TROUBLE_CORRUPTING || trouble_is_wait(trouble);
}

static void charge(struct inquiry *inquiry, size_t index, json_t *found)
{
	const struct complaint *complaint = &inquiry->job->complaints[index];
	const struct member *members = inquiry->job->members;
	struct edge *edge = &inquiry->edges[index];

	if (edge->is_charged)
		return;
	edge->is_charged = true;
	set_count(found, "complaints", number_of(found, "complaints") + 1);
	if (holds_up(complaint->trouble) && assign(inquiry, complaint->from, found))
		set_count(found, "held_up", number_of(found, "held_up") + 1);
	if (length_of(found, "evidence") < EVIDENCE_MAX)
		add_evidence(found,
			     say("%s, about %s: %s", members[complaint->from].name,
				 edge->to == NOBODY ? complaint->address : members[edge->to].name,
				 complaint->reason));
}

/* Charges the waits for members that have a suspect, and so on back. */
static void spread(struct inquiry *inquiry)
{
	while (inquiry->head < inquiry->tail) {
		const struct node *node = &inquiry->nodes[inquiry->queue[inquiry->head++]];

		for (size_t i = node->first_waiter; i != NOBODY; i = inquiry->edges[i].next_waiter)
			charge(inquiry, i, node->suspect);
	}
}

static void link_complaints(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;

	for (size_t i = 0; i < job->member_count; i++)
		inquiry->nodes[i] = (struct node){ .first_waiter = NOBODY, .own_wait = NOBODY };
	for (size_t i = job->complaint_count; i--;) {
		const struct complaint *complaint = &job->complaints[i];
		struct node *from = &inquiry->nodes[complaint->from];
		struct edge *edge = &inquiry->edges[i];

		*edge = (struct edge){ .to = job_find_peer(job, complaint), .next_waiter = NOBODY };
		if (!trouble_is_wait(complaint->trouble) || edge->to == NOBODY)
			continue;
		edge->next_waiter = inquiry->nodes[edge->to].first_waiter;
		inquiry->nodes[edge->to].first_waiter = i;
		if (from->own_wait == NOBODY || !complaint->is_collective)
			from->own_wait = i;
	}
}

static const char *host_of_peer(struct inquiry *inquiry, size_t index)
{
	const struct complaint *complaint = &inquiry->job->complaints[index];
	size_t to = inquiry->edges[index].to;

	return to == NOBODY ? job_host_of(inquiry->job, complaint->from, complaint->address)
			    : inquiry->job->members[to].host;
}

/*
 * A stopped process cannot say which addresses are its own. So those of one host make one suspect,
 * which is charged with the waits for all addresses there that nobody else has claimed.
 */
static void find_stopped(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;
	json_t *by_host = json_object();

	for (size_t i = 0; i < job->member_count; i++) {
		const struct member *member = &job->members[i];
		json_t *found = json_object_get(by_host, member->host);

		if (member->trouble > TROUBLE_STUCK)
			continue;
		if (found) {
			set_count(found, "others_on_host", number_of(found, "others_on_host") + 1);
			add_evidence(found, say("%s: %s", member->name, member->reason));
		} else {
			found = suspect(inquiry, trouble_name(member->trouble), member->name,
					say("%s", member->reason));
			json_object_set(by_host, member->host, found);
		}
		assign(inquiry, i, found);
	}
	for (size_t i = 0; json_object_size(by_host) && i < job->complaint_count; i++) {
		const struct complaint *complaint = &job->complaints[i];
		json_t *found = json_object_get(by_host, host_of_peer(inquiry, i));

		if (found && inquiry->edges[i].to == NOBODY &&
		    (complaint->trouble == TROUBLE_UNRESPONSIVE ||
		     trouble_is_wait(complaint->trouble) ||
		     (complaint->trouble == TROUBLE_UNREACHABLE && complaint->may_be_stopped)))
			charge(inquiry, i, found);
	}
	json_decref(by_host);
}

/* The two hosts or rails that a complaint about the network is between. */
struct path {
	const char *near, *far;
};

static struct path path_of(struct inquiry *inquiry, size_t index)
{
	const struct complaint *complaint = &inquiry->job->complaints[index];

	if (complaint->rail)
		return (struct path){ complaint->rail, job_rail_of(inquiry->job, complaint->from,
								   complaint->rail_to) };
	return (struct path){ inquiry->job->members[complaint->from].host,
			      host_of_peer(inquiry, index) };
}

/* The end that has trouble with more others, or that has not reported; NULL if they are alike. */
static const char *worse_end(const struct inquiry *inquiry, const json_t *others, struct path path,
			     enum trouble trouble)
{
	size_t near = json_object_size(json_object_get(others, path.near));
	size_t far = json_object_size(json_object_get(others, path.far));

	if (near != far)
		return near > far ? path.near : path.far;
	if (trouble == TROUBLE_UNREACHABLE && !has(inquiry->job->hosts, path.far))
		return path.far;
	return NULL;
}

/* Of two ends that are alike, one may be a suspect already. Otherwise the path between them is. */
static json_t *suspect_path(struct inquiry *inquiry, const char *cause, struct path path,
			    const char *finding)
{
	json_t *found = json_object_get(inquiry->by_key, say("%s %s", cause, path.near).text);
	bool is_ordered = strcmp(path.near, path.far) < 0;

	if (!found)
		found = json_object_get(inquiry->by_key, say("%s %s", cause, path.far).text);
	return found ? found
		     : suspect(inquiry, cause,
			       say("the path between %s and %s", is_ordered ? path.near : path.far,
				   is_ordered ? path.far : path.near)
				       .text,
			       say("%s", finding));
}

/* Both ends of a bad path complain of each other. The fault is at the end that all such paths
 * share. */
static void find_in_network(struct inquiry *inquiry, enum trouble trouble, const char *of_end,
			    const char *of_path)
{
	const struct job *job = inquiry->job;
	json_t *others = json_object();
	enum {
		COUNT_OTHERS,
		CHARGE_ENDS,
		CHARGE_PATHS,
		DONE
	} pass;

	for (pass = COUNT_OTHERS; pass < DONE; pass++) {
		for (size_t i = 0; i < job->complaint_count; i++) {
			struct path path;
			const char *end;

			if (job->complaints[i].trouble != trouble || inquiry->edges[i].is_charged)
				continue;
			path = path_of(inquiry, i);
			if (pass == COUNT_OTHERS) {
				json_object_set_new(object_at(others, path.near), path.far,
						    json_true());
				json_object_set_new(object_at(others, path.far), path.near,
						    json_true());
			} else if (pass == CHARGE_PATHS) {
				charge(inquiry, i,
				       suspect_path(inquiry, trouble_name(trouble), path, of_path));
			} else if ((end = worse_end(inquiry, others, path, trouble))) {
				charge(inquiry, i,
				       suspect(inquiry, trouble_name(trouble), end,
					       say("%s", of_end)));
			}
		}
	}
	json_decref(others);
}

static struct words say_peer(struct inquiry *inquiry, size_t index)
{
	size_t to = inquiry->edges[index].to;

	return to == NOBODY
		       ? say("the process at %s on %s", inquiry->job->complaints[index].address,
			     host_of_peer(inquiry, index))
		       : say("%s", inquiry->job->members[to].name);
}

static void find_failed_peers(struct inquiry *inquiry)
{
	static const char *const findings[] = {
		[TROUBLE_UNRESPONSIVE] =
			"its host answers, but it does not: it is stopped or stuck",
		[TROUBLE_GONE] = "it has ended, or has closed its endpoint",
		[TROUBLE_REJECTED] = "no connection to it can be made",
		[TROUBLE_LIMIT] = "it has run into a limit",
	};
	const struct job *job = inquiry->job;

	for (size_t i = 0; i < job->complaint_count; i++) {
		const struct complaint *complaint = &job->complaints[i];
		enum trouble trouble = complaint->trouble;

		if (trouble >= TROUBLE_UNRESPONSIVE && trouble <= TROUBLE_LIMIT &&
		    !inquiry->edges[i].is_charged)
			charge(inquiry, i,
			       suspect(inquiry, trouble_name(trouble),
				       trouble == TROUBLE_LIMIT ? job->members[complaint->from].name
								: say_peer(inquiry, i).text,
				       say("%s", findings[trouble])));
	}
}

static struct words say_idleness(const struct member *member)
{
	if (member->trouble == TROUBLE_UNMATCHED)
		return say("it is waited for, and waits for no process in particular: %s",
			   member->reason);
	return say("it is waited for, and waits for nobody: %s",
		   member->is_polling
			   ? "it polls, but has posted nothing that the others wait for"
			   : "it computes, sleeps or is blocked, and does not poll the provider");
}

static void find_awaited(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;

	for (size_t i = 0; i < job->complaint_count; i++) {
		if (trouble_is_wait(job->complaints[i].trouble) && !inquiry->edges[i].is_charged &&
		    inquiry->edges[i].to == NOBODY)
			charge(inquiry, i,
			       suspect(inquiry, "missing", say_peer(inquiry, i).text,
				       say("it is waited for, and is not among the reports")));
	}
	spread(inquiry);
	for (size_t i = 0; i < job->member_count; i++) {
		const struct node *node = &inquiry->nodes[i];

		if (!node->suspect && node->own_wait == NOBODY && node->first_waiter != NOBODY)
			assign(inquiry, i,
			       suspect(inquiry, "awaited", job->members[i].name,
				       say_idleness(&job->members[i])));
	}
	spread(inquiry);
}

static size_t awaited_by(const struct inquiry *inquiry, size_t member)
{
	return inquiry->edges[inquiry->nodes[member].own_wait].to;
}

/* Those in a collective only wait for the rest, so one that is not is the likelier to be wrong. */
static void blame_circle(struct inquiry *inquiry, size_t start)
{
	const struct job *job = inquiry->job;
	size_t member = start, chosen = start, length = 0;
	json_t *found;

	do {
		if (job->complaints[inquiry->nodes[chosen].own_wait].is_collective)
			chosen = member;
		member = awaited_by(inquiry, member);
		length++;
	} while (member != start);
	found = suspect(inquiry, "deadlock", job->members[chosen].name,
			length == 1
				? say("it waits for itself")
				: say("it waits for %s, in a circle of %zu processes that wait for "
				      "each other",
				      job->members[awaited_by(inquiry, chosen)].name, length));
	for (member = chosen; length--; member = awaited_by(inquiry, member))
		charge(inquiry, inquiry->nodes[member].own_wait, found);
}

/* Each member that still waits does so for another such member. */
static void find_circles(struct inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->job->member_count; i++) {
		size_t member = i;

		if (inquiry->nodes[i].suspect || inquiry->nodes[i].own_wait == NOBODY)
			continue;
		for (; !inquiry->nodes[member].is_visited; member = awaited_by(inquiry, member))
			inquiry->nodes[member].is_visited = true;
		blame_circle(inquiry, member);
		spread(inquiry);
	}
}

/* A server does this all day, so it is told only if nothing else holds a process up. */
static void find_unmatched(struct inquiry *inquiry)
{
	json_t *found = NULL;

	for (size_t i = 0; !inquiry->tail && i < inquiry->job->member_count; i++) {
		const struct member *member = &inquiry->job->members[i];

		if (member->trouble != TROUBLE_UNMATCHED)
			continue;
		if (found)
			add_evidence(found, say("%s: %s", member->name, member->reason));
		else
			found = suspect(inquiry, "unmatched", member->name,
					say("%s", member->reason));
		set_count(found, "held_up", number_of(found, "held_up") + 1);
	}
}

static int compare_suspects(const void *first, const void *second)
{
	const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;
	double lead = number_of(b, "held_up") - number_of(a, "held_up");

	if (!lead)
		lead = number_of(b, "complaints") - number_of(a, "complaints");
	return lead ? (lead > 0) - (lead < 0)
		    : strverscmp(text_of(a, "suspect"), text_of(b, "suspect"));
}

json_t *suspects_find(struct job *job)
{
	struct inquiry inquiry = {
		.job = job,
		.nodes = new_memory(job->member_count * sizeof(struct node)),
		.edges = new_memory(job->complaint_count * sizeof(struct edge)),
		.queue = new_memory(job->member_count * sizeof(size_t)),
		.verdict = json_pack("{sI sI}", "process_count", (json_int_t)job->member_count,
				     "host_count", (json_int_t)json_object_size(job->hosts)),
		.by_key = json_object(),
	};

	link_complaints(&inquiry);
	find_stopped(&inquiry);
	find_in_network(&inquiry, TROUBLE_UNREACHABLE,
			"the others cannot reach this host: its link is cut, or it is down",
			"they cannot reach each other");
	find_failed_peers(&inquiry);
	find_awaited(&inquiry);
	find_circles(&inquiry);
	find_unmatched(&inquiry);
	find_in_network(&inquiry, TROUBLE_RAIL_FAILED,
			"the others cannot reach this rail, and use another",
			"they cannot reach each other, and other rails are used");
	find_in_network(&inquiry, TROUBLE_CORRUPTING, "data to or from this host is corrupted",
			"data on it is corrupted");
	find_in_network(&inquiry, TROUBLE_BREAKING, "this host's connections keep breaking",
			"its connections keep breaking");
	sort_list(inquiry.verdict, "suspects", compare_suspects, SIZE_MAX);
	for (size_t i = 0; i < job->member_count; i++) {
		if (job->members[i].is_unknown)
			json_array_append_new(list_at(inquiry.verdict, "unseen"),
					      json_sprintf("%s: %s", job->members[i].name,
							   job->members[i].reason));
	}
	free(inquiry.nodes);
	free(inquiry.edges);
	free(inquiry.queue);
	json_decref(inquiry.by_key);
	return inquiry.verdict;
}
