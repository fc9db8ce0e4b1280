#include "trial.h"

#include <err.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control.h"
#include "side.h"

struct trial {
	const struct options *options;
	const struct rival *rival;
	struct side measuring;
	char address[TEXT_SIZE];
	pid_t servers[MAX_GROUPS];
	unsigned server_count;
};

static pid_t fork_side(void)
{
	pid_t pid;

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	return pid;
}

static void apply_settings(const struct rival *rival)
{
	for (size_t i = 0; i < rival->setting_count; i++)
		putenv(rival->settings[i]);
}

static void close_controls(const struct side *side)
{
	for (unsigned i = 0; i < side->control_count; i++)
		close(side->controls[i]);
}

static int start_local_server(struct trial *trial, unsigned group)
{
	struct side side = trial->measuring;
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
		err(EXIT_FAILURE, "socketpair");
	pid = fork_side();
	if (!pid) {
		close_controls(&side);
		close(pair[0]);
		side.measures = false;
		side.cpu = trial->options->cpus[1];
		side.group = group;
		side.controls[0] = pair[1];
		side.control_count = 1;
		apply_settings(trial->rival);
		side_run(&side);
	}
	trial->servers[trial->server_count++] = pid;
	close(pair[1]);
	return pair[0];
}

static int dial_server(const struct options *options)
{
	int fd = control_dial(options->client, options->port, (double)options->deadline_ms / 1000);

	if (fd < 0)
		exit(EXIT_FAILURE);
	return fd;
}

/* Unless told otherwise, endpoints use the address by which the two hosts already talk. */
static const char *address_for(const struct options *options, int control, char *buffer)
{
	char port[TEXT_SIZE];

	if (options->address)
		return options->address;
	if (control_local_name(control, buffer, port))
		err(EXIT_FAILURE, "getsockname");
	return buffer;
}

static int start_remote_server(struct trial *trial, unsigned group)
{
	int fd = dial_server(trial->options);

	if (control_send_job(fd, trial->measuring.job, group))
		err(EXIT_FAILURE, "the server at %s took no job", trial->options->client);
	trial->measuring.address = address_for(trial->options, fd, trial->address);
	return fd;
}

static pid_t start_measuring(struct trial *trial, int *records)
{
	int ends[2];
	pid_t pid;

	if (pipe(ends))
		err(EXIT_FAILURE, "pipe");
	pid = fork_side();
	if (!pid) {
		close(ends[0]);
		trial->measuring.record_pipe = ends[1];
		apply_settings(trial->rival);
		side_run(&trial->measuring);
	}
	close(ends[1]);
	close_controls(&trial->measuring);
	*records = ends[0];
	return pid;
}

/*
 * shm keeps a file named PID:UID:... for each endpoint, which stays if the endpoint is never
 * closed. The process has ended but is not yet reaped, so no other can have taken its number.
 */
static void remove_shm_files(pid_t pid)
{
	char pattern[TEXT_SIZE];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "/dev/shm/%d:%u:*", (int)pid, (unsigned)getuid());
	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
}

/* A death by signal says more than whatever the other side made of it. */
static void reap(const struct job *job, pid_t pid, const char *role, struct record *failure)
{
	siginfo_t ending;
	int status = 0;

	if (!strcasecmp(job->provider, SHM_PROVIDER) &&
	    !waitid(P_PID, pid, &ending, WEXITED | WNOWAIT))
		remove_shm_files(pid);
	waitpid(pid, &status, 0);
	if (!WIFSIGNALED(status) || WTERMSIG(status) == SIGUSR1)
		return;
	failure->outcome = WTERMSIG(status) == SIGALRM ? OUTCOME_STALLED : OUTCOME_CRASHED;
	snprintf(failure->reason, TEXT_SIZE, "the %s process %s%s", role,
		 failure->outcome == OUTCOME_STALLED ? "ran out of time" : "died: ",
		 failure->outcome == OUTCOME_STALLED ? "" : strsignal(WTERMSIG(status)));
}

static void mark_missing(struct results *results, size_t rival, const struct job *job,
			 const bool *seen, const struct record *failure)
{
	for (enum figure_id id = job->test->first_figure; id <= job->test->last_figure; id++) {
		for (size_t i = 0; i < job->steps.count; i++) {
			struct row *row = results_find(results, id, job->steps.at[i]);

			if (seen[row - results->rows])
				continue;
			row->cells[rival].outcome = failure->outcome;
			memcpy(row->cells[rival].reason, failure->reason, TEXT_SIZE);
		}
	}
}

void trial_run(struct results *results, size_t rival, const struct job *job)
{
	const struct options *options = results->options;
	struct trial trial = { .options = options, .rival = &options->rivals[rival] };
	struct record record, failure = { .outcome = OUTCOME_CRASHED,
					  .reason = "the measuring process exited early" };
	bool seen[FIGURE_COUNT * MAX_STEPS] = { false }, gave_up = false;
	struct side *side = &trial.measuring;
	int records;
	pid_t pid;

	*side = (struct side){ .job = job, .measures = true, .cpu = options->cpus[0] };
	side->second_cpu = options->cpus[1];
	side->address = options->address ? options->address : "127.0.0.1";
	side->fabric.shares_cpu = options->cpus[0] == options->cpus[1];
	for (unsigned group = 0; group < job_groups(job); group++) {
		side->controls[group] = options->client ? start_remote_server(&trial, group)
							: start_local_server(&trial, group);
		side->control_count++;
	}
	pid = start_measuring(&trial, &records);
	while (read(records, &record, sizeof(record)) == sizeof(record)) {
		struct row *row = results_find(results, record.figure, record.step);

		if (record.outcome != OUTCOME_MEASURED) {
			failure = record;
			gave_up = true;
		} else if (row) {
			cell_add(&row->cells[rival], record.value / row->figure->per_unit);
			seen[row - results->rows] = true;
		}
	}
	close(records);
	for (unsigned i = 0; i < trial.server_count; i++) {
		/* It may be stuck inside the provider. */
		if (gave_up)
			kill(trial.servers[i], SIGUSR1);
		reap(job, trial.servers[i], "serving", &failure);
	}
	reap(job, pid, "measuring", &failure);
	mark_missing(results, rival, job, seen, &failure);
}

void trial_dismiss_server(const struct options *options)
{
	int fd = dial_server(options);

	control_send(fd, &(struct message){ .kind = MESSAGE_GOODBYE });
	close(fd);
}

static _Noreturn void serve_job(const struct options *options, int fd, const struct message *first)
{
	static const struct message refusal = {
		.kind = MESSAGE_FAILURE,
		.value = OUTCOME_FAILED,
		.text = "the server does not understand this job; is it the same version?",
	};
	struct job job;
	struct side side = {
		.job = &job, .cpu = options->cpus[1], .controls = { fd }, .control_count = 1
	};
	char address[TEXT_SIZE];

	if (control_receive_job(fd, first, &job, &side.group)) {
		control_send(fd, &refusal);
		errx(EXIT_FAILURE, "refused a malformed job");
	}
	side.address = address_for(options, fd, address);
	side.fabric.shares_cpu = options->cpus[0] == options->cpus[1];
	side_run(&side);
}

/* Returns false once the client has said goodbye. */
static bool serve_connection(const struct options *options, int listener, int fd)
{
	struct message first;

	if (control_receive(fd, &first, 0) ||
	    (first.kind != MESSAGE_JOB && first.kind != MESSAGE_GOODBYE)) {
		warnx("ignored a connection that is not from weft_bench");
		return true;
	}
	if (first.kind == MESSAGE_JOB && !fork_side()) {
		close(listener);
		serve_job(options, fd, &first);
	}
	return first.kind != MESSAGE_GOODBYE;
}

int trial_serve(const struct options *options)
{
	int listener = control_listen(options->server, options->port);
	char host[TEXT_SIZE], port[TEXT_SIZE];
	bool more = true;

	if (listener < 0 || control_local_name(listener, host, port))
		return EXIT_FAILURE;
	printf("Waiting for: weft_bench --client %s --port %s\n", host, port);
	fflush(stdout);
	while (more) {
		int fd = control_accept(listener);

		if (fd < 0)
			return EXIT_FAILURE;
		more = serve_connection(options, listener, fd);
		close(fd);
		while (waitpid(-1, NULL, more ? WNOHANG : 0) > 0)
			continue;
	}
	close(listener);
	return EXIT_SUCCESS;
}
