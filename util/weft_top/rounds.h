/* Looks at all the chosen processes, again and again. */
#ifndef TOP_ROUNDS_H
#define TOP_ROUNDS_H

#include <sys/types.h>

#include "document.h"

/* The caller sets the first three, and zeroes the rest. */
struct rounds {
	const pid_t *pids; /* with a pid_count of 0: all that this user may look at */
	size_t pid_count;
	size_t most_peers; /* for each endpoint */

	struct known *known; /* the processes of the latest round */
	size_t known_count;
};

/* A new document. Rates and silences are in it from the second round on. */
json_t *rounds_next(struct rounds *rounds);
/* The document of the second of two rounds, which are so many seconds apart. */
json_t *rounds_two(struct rounds *rounds, double delay);
void rounds_end(struct rounds *rounds);

#endif
