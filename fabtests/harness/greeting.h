/* The first messages on the socket of a link through shared memory, with the files that they pass.
 */
#ifndef HARNESS_GREETING_H
#define HARNESS_GREETING_H

#include <stddef.h>

#define GREETING_FILES 2

struct greeting {
	size_t size; /* 0 if the other end hung up instead */
	char bytes[256];
	size_t file_count;
	int files[GREETING_FILES];
};

struct greeting receive_greeting(int socket);
void send_greeting(int socket, struct greeting greeting);

#endif
