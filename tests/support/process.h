/* Child processes, the output that they leave in a file, and this process's descriptors. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <sys/types.h>

/* As fork, but the kernel kills the child when its parent ends, and it has its own random seed. */
pid_t fork_dependent(void);
/* Zeroed memory that is shared with the children that are forked from now on. */
void *allocate_shared(size_t size) __attribute__((returns_nonnull));
/* All that was written to a file, as a string. The caller frees it. */
char *read_whole(int descriptor);

/* Counts the open descriptors whose link in /proc begins with kind, such as "socket:" or "". */
size_t count_descriptors(const char *kind);

#endif
