/* The calls between the files of the simulated kernel. Tests use local.h. */
#ifndef SIM_LOCAL_OBJECTS_H
#define SIM_LOCAL_OBJECTS_H

#include "local/local.h"
#include "transport/shm/system.h"

enum sim_object_kind {
	SIM_NO_OBJECT,
	SIM_SOCKET,
	SIM_SOCKET_SET,
	SIM_FILE,
};

struct sim_datagram {
	TAILQ_ENTRY(sim_datagram) entry;
	struct sim_file *files[WEFT_SHM_FILES];
	size_t size;
	uint8_t bytes[SIM_MESSAGE_MAX];
};

TAILQ_HEAD(sim_sockets, sim_socket);

struct sim_socket {
	struct sim_process *process;
	bool is_accepted, has_sent;
	bool is_counted; /* among the connections of its process */

	/* A listener's. */
	const char *name; /* NULL unless it is listening */
	struct sim_sockets backlog;

	/* A connection's. */
	struct sim_pair *pair;
	TAILQ_HEAD(, sim_datagram) inbox;
	unsigned inbox_count;
	struct sim_timer lag; /* while it runs, the inbox seems empty */

	TAILQ_ENTRY(sim_socket) entry; /* among the listeners, or in a backlog */

	struct sim_socket_set *set; /* or NULL */
	void *owner;
	bool is_ready; /* it is in set->ready */
	TAILQ_ENTRY(sim_socket) ready_entry;
};

struct sim_socket_set {
	struct sim_sockets ready;
	unsigned members;
};

/* local.c */
/* Whether a call of the current process succeeds. */
bool sim_call_succeeds(enum sim_call call, const char *what);
/* A new descriptor of the current process. No number is used twice in a world. */
int sim_descriptor_open(enum sim_object_kind kind, void *object);
/* The object of a descriptor, which must be the current process's, and of this kind. */
void *sim_descriptor_use(int fd, enum sim_object_kind kind);
void sim_descriptor_close(int fd);

/* socket.c */
void sim_sockets_reset(void);
void sim_sockets_kill(const struct sim_process *process);

/* socket_set.c */
/* Tells the socket's set, if it has one, whether it is readable. */
void sim_socket_review(struct sim_socket *socket);

/* file.c */
/* Drops a reference. Harmless for NULL. */
void sim_file_put(struct sim_file *file);
/* The file that holds whole pages which the current process has mapped. */
struct sim_file *sim_file_find(const void *pages, size_t size);

#endif
