/*
 * No call lists a process's RDMA connections, so the test program interposes on the four librdmacm
 * calls that begin and end one, and keeps the list itself. It interposes on accept(2) as well,
 * which the cores call, and on accept4(2), which the shared-memory transport calls.
 */
#include "breaker.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "sockets.h"
#include "support/clock.h"
#include "support/environment.h"
#include "support/local_links.h"

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

int rdma_connect(void *id, void *parameters);
int rdma_accept(void *id, void *parameters);
int rdma_destroy_id(void *id);
void rdma_destroy_ep(void *id);
int rdma_disconnect(void *id);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *connections[64];
static _Atomic double accept_delay;
static atomic_uint accepts;

void delay_accepts(double seconds)
{
	accept_delay = seconds;
}

unsigned count_accepts(void)
{
	return accepts;
}

int accept(int listener, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	int connection = NEXT(accept)(listener, address, size);

	if (connection >= 0) {
		accepts++;
		nap(accept_delay);
	}
	return connection;
}

int accept4(int listener, __SOCKADDR_ARG address, socklen_t *restrict size, int flags)
{
	int connection = NEXT(accept4)(listener, address, size, flags);

	if (connection >= 0 && is_local_listener(listener)) {
		accepts++;
		nap(accept_delay);
	}
	return connection;
}

static void replace(const void *old, void *new)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < COUNT_OF(connections); i++) {
		if (connections[i] == old) {
			connections[i] = new;
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

int rdma_connect(void *id, void *parameters)
{
	replace(NULL, id);
	return NEXT(rdma_connect)(id, parameters);
}

int rdma_accept(void *id, void *parameters)
{
	accepts++;
	nap(accept_delay);
	replace(NULL, id);
	return NEXT(rdma_accept)(id, parameters);
}

int rdma_destroy_id(void *id)
{
	replace(id, NULL);
	return NEXT(rdma_destroy_id)(id);
}

void rdma_destroy_ep(void *id)
{
	replace(id, NULL);
	NEXT(rdma_destroy_ep)(id);
}

unsigned break_connections(void)
{
	unsigned count = sockets_reset_local();

	if (over_sockets())
		return count + sockets_reset();
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < COUNT_OF(connections); i++) {
		if (connections[i])
			count += NEXT(rdma_disconnect)(connections[i]) == 0;
		connections[i] = NULL;
	}
	pthread_mutex_unlock(&lock);
	return count;
}
