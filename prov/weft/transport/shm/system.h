/*
 * The system calls of the shared-memory transport. The simulator links its own version of this
 * module. None of them waits, raises a signal or needs a lock; most are cancellation points. Those
 * that return an int return a file descriptor or 0, or else a negative error.
 */
#ifndef WEFT_SHM_SYSTEM_H
#define WEFT_SHM_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "transport/lifeline.h"

/* The most file descriptors in one message. */
#define WEFT_SHM_FILES 2
/* The most sockets that one call of weft_shm_set_ready reports. */
#define WEFT_SHM_READY 64

/*
 * Sockets: unix sockets that keep message boundaries. Their names are abstract, so they belong to
 * one network namespace and leave no file behind.
 */

int weft_shm_socket_listen(const char *name);
int weft_shm_socket_connect(const char *name);
/* -EAGAIN if no connection is waiting. */
int weft_shm_socket_accept(int listener);

/*
 * Whether the other end belongs to our own user. Sets *pid to its process as our pid namespace
 * numbers it, to 0 if that has no number for it.
 */
bool weft_shm_socket_is_ours(int socket, pid_t *pid);

/* Sends one message, with copies of count file descriptors. */
int weft_shm_socket_send(int socket, const void *bytes, size_t size, const int *files,
			 size_t count);

/*
 * Takes one message, and returns its size, cut to the given one; 0 at the end of the connection, or
 * -EAGAIN. The caller gets the files that came with it, and -1 for the rest. If files is NULL they
 * are dropped.
 */
ssize_t weft_shm_socket_receive(int socket, void *bytes, size_t size, int files[WEFT_SHM_FILES]);

/*
 * Ends a connection, or a listener and the connections that wait at it, even if a forked child has
 * a copy of the socket.
 */
void weft_shm_socket_close(int socket);

/*
 * A set of sockets, whose own file descriptor is readable while one of them is.
 */

int weft_shm_set_open(void);

int weft_shm_set_add(int set, int socket, void *owner);
void weft_shm_set_remove(int set, int socket);
/* Fills in the owners of readable sockets, and returns how many. */
size_t weft_shm_set_ready(int set, void *owners[WEFT_SHM_READY]);

/* Closes a set or a memory file. Harmless for -1. */
void weft_shm_file_close(int file);

/*
 * Memory files, which have no name, and last while a process has them open or mapped.
 */

/* Its size can never change. It reads as zeros, and a page takes memory only once it is used. */
int weft_shm_file_open(size_t size);
/* Maps a file that may be a peer's. -EINVAL unless it is such a file, of this size. */
int weft_shm_file_map(int file, size_t size, void **pages);
void weft_shm_pages_unmap(void *pages, size_t size);
/*
 * Maps a file of one page, gets its memory, and makes its first word one of lifelines. The page may
 * be unmapped only after their thread has ended.
 */
int weft_shm_lifeline_map(int file, struct weft_lifelines *lifelines, void **page);
void weft_shm_lifeline_unmap(void *page);
/* Gets memory for whole pages now, so that a shortage is an error and not a signal later. */
int weft_shm_pages_commit(void *pages, size_t size);
/* Gives the memory of whole pages back. They read as zeros again, for every process. */
void weft_shm_pages_release(void *pages, size_t size);

/*
 * Processes.
 */

/*
 * Copies count ranges of another process's memory, in order, and all from one address space. Fails
 * unless all were copied: with -EFAULT for a bad range, and otherwise if the process is gone or the
 * call is forbidden.
 */
int weft_shm_process_read(pid_t pid, const struct iovec *into, const struct iovec *from,
			  size_t count);

/* The processor that runs the calling thread, counted from 1; or 0 if that is unknown. */
uint32_t weft_shm_processor(void);

#endif
