/* What one trial is asked to do, and how it can end. Every process of a trial holds a copy. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* libfabric's own provider for processes of one host. */
#define SHM_PROVIDER "shm"
/* With the value 0, ofi_weft reaches the peers of its own host through the core. */
#define SHM_VARIABLE "FI_OFI_WEFT_SHM"

enum {
	TEXT_SIZE = 240,
	MAX_STEPS = 64,
	MAX_SIZE = 1 << 30,
	MAX_DEPTH = 1 << 20,
	MAX_PEERS = 4000,
	GROUP_PEERS = 250, /* endpoints in one serving process */
	MAX_GROUPS = MAX_PEERS / GROUP_PEERS,
	MAX_MILLISECONDS = 3600 * 1000,
};

/* The sizes, queue depths or peer counts at which a test is run. */
struct steps {
	size_t count;
	uint64_t at[MAX_STEPS];
};

struct job {
	char provider[TEXT_SIZE]; /* as in fi_fabric_attr.prov_name */
	bool bare;                /* connected MSG endpoints in place of RDM ones */
	bool hardware;            /* the pseudo-provider of hardware.h */
	const struct test *test;
	struct steps steps;
	uint64_t time_ms;     /* spent on one figure */
	uint64_t deadline_ms; /* without a completion, after which the provider has stalled */
};

enum outcome {
	OUTCOME_NONE, /* the figure does not apply to this provider */
	OUTCOME_MEASURED,
	OUTCOME_ABSENT,
	OUTCOME_TOO_LARGE,
	OUTCOME_STALLED,
	OUTCOME_CRASHED,
	OUTCOME_CORRUPT,
	OUTCOME_FAILED,
	OUTCOME_COUNT,
};

/* Says why the trial cannot go on, and ends this process. */
_Noreturn void give_up(enum outcome outcome, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
