/* What /proc tells of the processes that use the provider. It works while they are stopped. */
#ifndef TOP_PROCESSES_H
#define TOP_PROCESSES_H

#include <sys/types.h>

#include "document.h"
#include "wire/look_format.h"

struct process {
	pid_t pid;
	uid_t user;                           /* its effective one */
	char name[WEFT_LOOK_NAME_LENGTH + 1]; /* of its socket for looks */
};

/*
 * Fills in process->user and ->name. Returns NULL, or why the process cannot be looked at. sockets
 * is an object that remembers those of each network namespace, for the calls of one round.
 */
const char *process_find(struct process *process, json_t *sockets);
/* All that can be looked at, by rising id. The caller frees them. */
struct process *process_find_all(size_t *count);

/* Sets pid and command, and the rank and job that a launcher has given it. */
void process_introduce(pid_t pid, json_t *report);
/* "stopped", "traced", "frozen" or "ended" if that keeps it from running; or else NULL. */
const char *process_obstacle(pid_t pid);
/* Whether it is in another namespace of a kind such as "net" than we are. */
bool process_is_elsewhere(pid_t pid, const char *kind);

#endif
