/* Child processes, and the output that they leave in a file. */
#ifndef SUPPORT_PROCESS_H
#define SUPPORT_PROCESS_H

#include <sys/types.h>

/* As fork, but the kernel kills the child when its parent ends, and it has its own random seed. */
pid_t fork_dependent(void);
/* All that was written to a file, as a string. The caller frees it. */
char *read_whole(int descriptor);

#endif
