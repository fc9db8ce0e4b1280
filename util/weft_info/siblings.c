/* SPDX-License-Identifier: BSD-2-Clause */
#include "siblings.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>

#include "offers.h"
#include "text.h"
#include "trial.h"

/* Longer than any eager limit, so that the receiver has to fetch it. */
#define MESSAGE_SIZE (2 << 20)
#define PATIENCE_MS 30000
#define LOOK_MS 2

enum role {
	SENDER,
	RECEIVER,
	ROLES,
};

/* The memory that the three processes share. Unlike pipes, it takes none of their descriptors. */
static struct meeting {
	sem_t go;    /* posted once for each sibling */
	sem_t named; /* posted when name has been set */
	char name[FI_NAME_MAX];
	char failures[ROLES][256];
	struct sibling_trial result; /* the receiver's */
} * meeting;

/* 0 for one that does not exist, or no longer. The receiver is forked last, so it knows both. */
static pid_t siblings[ROLES];
static int start_error;

static int try_socket(void)
{
	const struct sockaddr_un any_name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	/* Given no name, the kernel picks an abstract one. */
	if (fd < 0 || bind(fd, (const struct sockaddr *)&any_name, sizeof(any_name.sun_family)) ||
	    listen(fd, 1))
		return errno;
	close(fd);
	return 0;
}

/* All three processes have this variable at the same address. */
static int try_read(pid_t process)
{
	int copy;
	const struct iovec into = { &copy, sizeof(copy) }, from = { &start_error, sizeof(copy) };

	return process_vm_readv(process, &into, 1, &from, 1, 0) < 0 ? errno : 0;
}

/* Only calls that the provider may have made are tried: a seccomp filter can kill the caller. */
static void judge(struct fid_ep *ep, struct sibling_trial *result)
{
	struct fi_weft_counters counters = { 0 };
	struct fi_weft_counter_ops *ops;

	if (!fi_open_ops(&ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL))
		ops->read(ep, FI_ADDR_UNSPEC, &counters, sizeof(counters));
	result->shared_memory = counters.shm_received_bytes >= MESSAGE_SIZE;
	result->single_copy = counters.shm_single_copy_bytes > 0;
	if (!result->shared_memory) {
		result->socket_error = try_socket();
		if (!result->socket_error && memfd_create("weft_info", MFD_ALLOW_SEALING) < 0)
			result->file_error = errno;
	} else if (counters.direct_bytes && !result->single_copy) {
		result->own_read_error = try_read(getpid());
		result->sibling_read_error = try_read(siblings[SENDER]);
	}
}

static void await_post(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		continue;
}

static void send_message(struct trial *trial, struct trial_objects *own, const char *message)
{
	fi_addr_t receiver;

	await_post(&meeting->named);
	if (!TRIAL_STEP(trial, fi_av_insert, own->av, meeting->name, 1, &receiver, 0, NULL) ||
	    !TRIAL_STEP(trial, fi_send, own->ep, message, MESSAGE_SIZE, NULL, receiver, NULL) ||
	    !trial_await(trial, own))
		return;
	/* The receiver may still want to read our memory. */
	for (;;)
		pause();
}

static void receive_message(struct trial *trial, struct trial_objects *own, char *message)
{
	size_t size = sizeof(meeting->name);

	if (!TRIAL_STEP(trial, fi_getname, &own->ep->fid, meeting->name, &size) ||
	    !TRIAL_STEP(trial, fi_recv, own->ep, message, MESSAGE_SIZE, NULL, FI_ADDR_UNSPEC, NULL))
		return;
	sem_post(&meeting->named);
	if (!trial_await(trial, own))
		return;
	if (memchr(message, 0, MESSAGE_SIZE))
		trial->failure = "the message arrived changed";
	else
		judge(own->ep, &meeting->result);
	/* Without a goodbye the sender would dial again. */
	fi_close(&own->ep->fid);
}

static _Noreturn void play(enum role role)
{
	struct trial trial = { 0 };
	struct trial_objects own = { 0 };
	struct fi_info *offer;
	char *message;

	await_post(&meeting->go);
	/* The provider would only repeat what it has said to our parent. */
	if (!text_variable("FI_LOG_LEVEL") && !freopen("/dev/null", "w", stderr))
		_exit(1);
	message = memset(lasting_memory(MESSAGE_SIZE), role == SENDER, MESSAGE_SIZE);
	offer = offers_find(0);
	if (!offer)
		trial.failure = "fi_getinfo found nothing";
	else if (!trial_open(&trial, offer, &own))
		;
	else if (role == SENDER)
		send_message(&trial, &own, message);
	else
		receive_message(&trial, &own, message);
	if (trial.failure)
		snprintf(meeting->failures[role], sizeof(meeting->failures[role]), "%s",
			 trial.failure);
	_exit(trial.failure != NULL);
}

void siblings_start(void)
{
	pid_t parent = getpid();

	/* If our own parent has this signal ignored, the children would leave no status. */
	signal(SIGCHLD, SIG_DFL);
	meeting = mmap(NULL, sizeof(*meeting), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (meeting == MAP_FAILED || sem_init(&meeting->go, 1, 0) ||
	    sem_init(&meeting->named, 1, 0))
		start_error = errno;
	for (enum role role = 0; role < ROLES && !start_error; role++) {
		pid_t child = fork();

		if (child < 0)
			start_error = errno;
		else if (child)
			siblings[role] = child;
		else if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
			_exit(1);
		else
			play(role);
	}
}

/* Says why a sibling has ended, or returns NULL if it had done its part. */
static const char *explain_end(enum role role, int status)
{
	if (WIFSIGNALED(status))
		return text_format("a process was ended by signal %d, %s", WTERMSIG(status),
				   strsignal(WTERMSIG(status)));
	if (!status)
		return NULL;
	return *meeting->failures[role] ? meeting->failures[role] : "a process failed";
}

/* The receiver ends when it has its verdict, and the sender only if it fails. */
static const char *await_end(void)
{
	for (int waited = 0; waited < PATIENCE_MS; waited += LOOK_MS) {
		for (enum role role = 0; role < ROLES; role++) {
			int status;

			if (waitpid(siblings[role], &status, WNOHANG) == siblings[role]) {
				siblings[role] = 0;
				return explain_end(role, status);
			}
		}
		usleep(LOOK_MS * 1000);
	}
	return "the message did not arrive in time";
}

struct sibling_trial siblings_try(void)
{
	struct sibling_trial result = { 0 };
	const char *failure;

	if (start_error) {
		failure = text_format("cannot start a process: %s", strerror(start_error));
	} else {
		for (enum role role = 0; role < ROLES; role++)
			sem_post(&meeting->go);
		failure = await_end();
	}
	if (failure)
		snprintf(result.failure, sizeof(result.failure), "%s", failure);
	else
		result = meeting->result;
	return result;
}

void siblings_stop(void)
{
	for (enum role role = 0; role < ROLES; role++) {
		if (siblings[role] && !kill(siblings[role], SIGKILL))
			waitpid(siblings[role], NULL, 0);
		siblings[role] = 0;
	}
}
