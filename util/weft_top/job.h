/*
 * The little that --merge keeps of the documents of a job: its processes, which addresses are
 * whose, and each complaint of a process about a peer. Strings last as long as the job.
 */
#ifndef TOP_JOB_H
#define TOP_JOB_H

#include "trouble.h"

/* In place of an index. */
#define NOBODY SIZE_MAX

struct member {
	const char *name; /* such as "rank 3 (pid 4711 on node7)" */
	const char *host;
	const char *reason;   /* for trouble, or for why it could not be looked at */
	enum trouble trouble; /* its own, and not that of a peer */
	bool is_unknown;      /* it could not be looked at */
	bool is_polling;
};

struct complaint {
	enum trouble trouble;
	size_t from;              /* the member that makes it */
	const char *address, *id; /* of the peer; id may be empty */
	const char *reason;
	const char *rail,
		*rail_to;    /* for a fault of a rail: ours, and the address at its other end */
	bool is_collective;  /* the wait is in one of MPI's collectives */
	bool may_be_stopped; /* the transport cannot tell that from being unreachable */
};

struct job {
	struct member *members;
	struct complaint *complaints;
	size_t member_count, complaint_count;
	json_t *hosts; /* an object with the names of those that have reported as its keys */
	/* The member for each name, endpoint id and endpoint address; host and rail for each IP. */
	json_t *index;
	json_t *strings; /* one copy of each, under itself as its key */
};

void job_init(struct job *job);
void job_free(struct job *job);
/* Its strings must be printable. A process that is known already is passed over. */
void job_add(struct job *job, const json_t *document);

/* The member that the complaint is about, or NOBODY if it has not reported or has not answered. */
size_t job_find_peer(const struct job *job, const struct complaint *complaint);
/* The name of the host that an address means to a member, or else the address without its port. */
const char *job_host_of(struct job *job, size_t from, const char *address);
/* Likewise, such as "rail eth1 of node7". */
const char *job_rail_of(struct job *job, size_t from, const char *address);

#endif
