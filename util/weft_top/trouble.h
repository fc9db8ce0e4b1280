/* Decides from the facts of a look what is wrong with a peer or a process, and says it in words. */
#ifndef TOP_TROUBLE_H
#define TOP_TROUBLE_H

#include "document.h"

/* The gravest first. */
enum trouble {
	/* Of a process. */
	TROUBLE_STOPPED,
	TROUBLE_STUCK,
	/* Of a peer: faults that hold work up, */
	TROUBLE_UNREACHABLE,
	TROUBLE_UNRESPONSIVE,
	TROUBLE_GONE,
	TROUBLE_REJECTED,
	TROUBLE_LIMIT,
	/* faults that the job outlives, */
	TROUBLE_CORRUPTING,
	TROUBLE_RAIL_FAILED,
	TROUBLE_BREAKING,
	/* and long waits for its program, which need be no fault. */
	TROUBLE_THROTTLED,
	TROUBLE_UNRECEIVED,
	TROUBLE_AWAITED,
	/* Of an endpoint: a long wait for no peer in particular. */
	TROUBLE_UNMATCHED,
	TROUBLE_NONE,
};

const char *trouble_name(enum trouble trouble);
/* Of a process, an endpoint or a peer that has been judged. */
enum trouble trouble_of(const json_t *judged);

static inline bool trouble_is_wait(enum trouble trouble)
{
	return trouble >= TROUBLE_THROTTLED && trouble < TROUBLE_NONE;
}

/* What has happened since the look before. */
struct change {
	bool stayed_silent; /* it was asked for an answer then, and has given none */
	bool has_sent;      /* messages have come from it */
	bool has_taken;     /* messages have gone to it */
};

/* Each sets "trouble" and "reason", if there is any. A process takes those of its worst part. */
void judge_peer(json_t *peer, const struct change *change, const json_t *endpoint, bool is_mpi);
void judge_endpoint(json_t *endpoint, const struct change *change, bool is_mpi);
/* Its endpoints have been judged, and their peers sorted. */
void judge_process(json_t *process);

/* For sort_list, of processes or of peers: the gravest first, and else in a steady order. */
int compare_troubles(const void *first, const void *second);

#endif
