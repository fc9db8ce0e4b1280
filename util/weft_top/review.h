/*
 * Completes the report of a process by comparing it with the one before: rates, whether its program
 * polls, and what is in trouble. One look alone cannot tell a silence from an answer on its way.
 */
#ifndef TOP_REVIEW_H
#define TOP_REVIEW_H

#include "document.h"

/* The little that is kept of a report for the next review. It starts zeroed. */
struct baseline {
	double at; /* in seconds */
	struct mark *marks;
	size_t count;
};

/* Keeps the first most_peers of each endpoint, the gravest first, and renews the baseline. */
void review(json_t *process, struct baseline *baseline, double now, size_t most_peers);
void baseline_free(struct baseline *baseline);

#endif
