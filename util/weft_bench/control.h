/*
 * The stream socket over which the processes of a trial keep in step, away from the provider that
 * they measure: a socket pair on one host, TCP between two. Functions return 0 or -1.
 */
#ifndef BENCH_CONTROL_H
#define BENCH_CONTROL_H

#include "job.h"

enum message_kind {
	MESSAGE_VALUE,
	MESSAGE_FAILURE, /* value is an outcome, text the reason */
	MESSAGE_JOB,
	MESSAGE_GOODBYE, /* the client has no more jobs */
};

struct message {
	uint64_t kind, value;
	char text[TEXT_SIZE];
};

int control_send(int fd, const struct message *message);
int control_send_value(int fd, uint64_t value);

/* The text of a received message always ends in a null byte. flags may be MSG_PEEK. */
int control_receive(int fd, struct message *message, int flags);

/* True if a message, or the end of the stream, is there within timeout_ms. */
bool control_ready(int fd, int timeout_ms);

/* group tells a serving process which share of the peers it plays. */
int control_send_job(int fd, const struct job *job, unsigned group);
/* Reads and checks what follows first, a message of kind MESSAGE_JOB. */
int control_receive_job(int fd, const struct message *first, struct job *job, unsigned *group);

/* These return a socket, or -1 after printing why not. Dialling is retried for patience seconds. */
int control_listen(const char *host, const char *port);
int control_dial(const char *host, const char *port, double patience);
int control_accept(int listener);

/* This end's numeric address and port; each buffer holds TEXT_SIZE bytes. */
int control_local_name(int fd, char *host, char *port);

#endif
