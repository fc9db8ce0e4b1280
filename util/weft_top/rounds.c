#include "rounds.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "asking.h"
#include "review.h"
#include "trouble.h"
#include "words.h"

struct known {
	struct process process;
	struct baseline baseline;
};

struct round {
	struct rounds *rounds;
	struct known *known; /* the processes that have been looked at so far */
	size_t count;
	json_t *document;
};

/* The name of a process's socket is never used again, unlike its id. */
static struct baseline take_baseline(struct rounds *rounds, const struct process *process)
{
	struct baseline baseline = { 0 };

	for (struct known *known = rounds->known; known < rounds->known + rounds->known_count;
	     known++) {
		if (!strcmp(known->process.name, process->name)) {
			baseline = known->baseline;
			known->baseline = (struct baseline){ 0 };
			break;
		}
	}
	return baseline;
}

static void take_report(void *context, const struct process *process, json_t *report)
{
	struct round *round = context;
	struct known *known = &round->known[round->count++];

	*known = (struct known){ *process, take_baseline(round->rounds, process) };
	review(report, &known->baseline, seconds_now(), round->rounds->most_peers);
	json_array_append_new(list_at(round->document, "processes"), report);
}

/* Lists under "errors" those that cannot be looked at. */
static struct process *find_chosen(const struct rounds *rounds, json_t *document, size_t *count)
{
	struct process *found = new_memory(rounds->pid_count * sizeof(*found));
	json_t *sockets = json_object();

	*count = 0;
	for (size_t i = 0; i < rounds->pid_count; i++) {
		const char *error;

		found[*count].pid = rounds->pids[i];
		error = process_find(&found[*count], sockets);
		if (error)
			json_array_append_new(
				list_at(document, "errors"),
				json_sprintf("process %d: %s", rounds->pids[i], error));
		else
			++*count;
	}
	json_decref(sockets);
	return found;
}

json_t *rounds_next(struct rounds *rounds)
{
	struct round round = { .rounds = rounds,
			       .document = json_pack("{si sI s[]}", "weft_top", DOCUMENT_FORMAT,
						     "time", (json_int_t)time(NULL), "processes") };
	size_t count;
	struct process *found = rounds->pid_count ? find_chosen(rounds, round.document, &count)
						  : process_find_all(&count);

	round.known = new_memory(count * sizeof(*round.known));
	ask_all(found, count, take_report, &round);
	sort_list(round.document, "processes", compare_troubles, count);
	free(found);
	rounds_end(rounds);
	rounds->known = round.known;
	rounds->known_count = round.count;
	return round.document;
}

json_t *rounds_two(struct rounds *rounds, double delay)
{
	json_t *first = rounds_next(rounds);

	if (!length_of(first, "processes"))
		return first;
	json_decref(first);
	poll(NULL, 0, (int)(delay * 1000));
	return rounds_next(rounds);
}

void rounds_end(struct rounds *rounds)
{
	for (size_t i = 0; i < rounds->known_count; i++)
		baseline_free(&rounds->known[i].baseline);
	free(rounds->known);
}
