#include "processes.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/macros.h"
#include "words.h"

/* The most specific come first: a rank that srun has started through mpiexec has several. */
static const char *const rank_variables[] = { "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=",
					      "PALS_RANKID=", "SLURM_PROCID=" };
static const char *const job_variables[] = { "SLURM_JOB_ID=", "PBS_JOBID=", "LSB_JOBID=" };

/* Finds the first record of a file that begins with prefix, and gives the rest of it. */
static bool read_record(const char *path, char delimiter, const char *prefix, struct words *rest)
{
	FILE *file = fopen(path, "re");
	char *record = NULL;
	bool found = false;
	size_t capacity;
	ssize_t length;

	if (!file)
		return false;
	while (!found && (length = getdelim(&record, &capacity, delimiter, file)) > 0) {
		if (record[length - 1] == delimiter)
			record[length - 1] = '\0';
		found = !strncmp(record, prefix, strlen(prefix));
	}
	if (found)
		*rest = say("%s", record + strlen(prefix));
	free(record);
	fclose(file);
	return found;
}

static bool read_status(pid_t pid, const char *field, struct words *value)
{
	return read_record(say("/proc/%d/status", pid).text, '\n', field, value);
}

/* Returns 0, with errno set, if that is not ours to know. */
static ino_t namespace_of(pid_t pid, const char *kind)
{
	struct stat status;

	return stat(say("/proc/%d/ns/%s", pid, kind).text, &status) ? 0 : status.st_ino;
}

bool process_is_elsewhere(pid_t pid, const char *kind)
{
	struct stat own;

	return !stat(say("/proc/self/ns/%s", kind).text, &own) &&
	       own.st_ino != namespace_of(pid, kind);
}

/*
 * Files a line of /proc/net/unix under the process id in its name, if it is a socket for looks.
 * Anybody can put a newline into a name, and so forge a line; but only a short one.
 */
static void take_socket(json_t *by_pid, char *line)
{
	char *name = strstr(line, " @" WEFT_LOOK_NAME), *inode;

	if (!name || strlen(line) <= sizeof(struct sockaddr_un))
		return;
	*name = '\0';
	name += strlen(" @");
	inode = strrchr(line, ' ');
	if (inode && strcspn(name, "\n") == WEFT_LOOK_NAME_LENGTH)
		json_object_set_new(
			object_at(by_pid,
				  say("%ld", strtol(name + strlen(WEFT_LOOK_NAME), NULL, 10)).text),
			say("socket:[%s]", inode + 1).text, printable(name, WEFT_LOOK_NAME_LENGTH));
}

/* The sockets for looks in a process's network namespace: by process id, and then by inode. */
static json_t *sockets_near(pid_t pid, ino_t network, json_t *sockets)
{
	struct words key = say("%ju", (uintmax_t)network);
	char *line = NULL;
	size_t capacity;
	FILE *file;

	if (!has(sockets, key.text) && (file = fopen(say("/proc/%d/net/unix", pid).text, "re"))) {
		json_t *by_pid = object_at(sockets, key.text);

		while (getline(&line, &capacity, file) > 0)
			take_socket(by_pid, line);
		free(line);
		fclose(file);
	}
	return json_object_get(sockets, key.text);
}

/* Anybody can make a name with the process's id, so it must also hold that very socket. */
static bool holds_socket(pid_t pid, const char *inode, const char *name)
{
	long descriptor = strtol(name + strlen(WEFT_LOOK_NAME) + 11, NULL, 10);
	char target[64] = "";

	return readlink(say("/proc/%d/fd/%ld", pid, descriptor).text, target, sizeof(target) - 1) >
		       0 &&
	       !strcmp(target, inode);
}

const char *process_find(struct process *process, json_t *sockets)
{
	struct words own_pid = say("\t%d", process->pid), users;
	ino_t network = namespace_of(process->pid, "net");
	json_t *by_pid, *candidates, *name;
	const char *inode;

	if (!network)
		return errno == ENOENT || errno == ESRCH
			       ? "there is no such process"
			       : "permission denied: only its own user and root may look";
	by_pid = sockets_near(process->pid, network, sockets);
	/* A process knows itself by the last of its ids. */
	if (json_object_size(by_pid))
		read_status(process->pid, "NSpid:", &own_pid);
	candidates = json_object_get(by_pid, strrchr(own_pid.text, '\t') + 1);
	json_object_foreach (candidates, inode, name) {
		if (holds_socket(process->pid, inode, json_string_value(name)) &&
		    read_status(process->pid, "Uid:\t", &users)) {
			process->user = (uid_t)strtoul(strchrnul(users.text, '\t'), NULL, 10);
			snprintf(process->name, sizeof(process->name), "%s",
				 json_string_value(name));
			return NULL;
		}
	}
	return "it has no open domain of ofi_weft 1.1 or later";
}

struct process *process_find_all(size_t *count)
{
	json_t *sockets = json_object();
	struct process *found = NULL;
	DIR *directory = opendir("/proc");
	const struct dirent *entry;

	*count = 0;
	while (directory && (entry = readdir(directory))) {
		struct process process = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (process.pid <= 0 || process_find(&process, sockets))
			continue;
		found = make_room(found, *count, sizeof(*found));
		found[(*count)++] = process;
	}
	if (directory)
		closedir(directory);
	json_decref(sockets);
	return found;
}

static bool read_variable(pid_t pid, const char *const *names, size_t count, struct words *value)
{
	for (size_t i = 0; i < count; i++) {
		if (read_record(say("/proc/%d/environ", pid).text, '\0', names[i], value))
			return true;
	}
	return false;
}

/* The arguments are left out: they may hold secrets. */
void process_introduce(pid_t pid, json_t *report)
{
	struct words value;

	set_count(report, "pid", pid);
	if (read_status(pid, "Name:\t", &value))
		set_text(report, "command", "%s", value.text);
	if (read_variable(pid, rank_variables, weft_count(rank_variables), &value) &&
	    value.text[0] >= '0' && value.text[0] <= '9')
		set_count(report, "rank", (double)strtoul(value.text, NULL, 10));
	if (read_variable(pid, job_variables, weft_count(job_variables), &value))
		set_text(report, "job", "%.64s", value.text);
}

/* scontrol suspend and docker pause use the freezer, of either version of cgroups. */
static bool is_frozen(pid_t pid)
{
	struct words groups = say("/proc/%d/cgroup", pid), path, rest;

	if (read_record(groups.text, '\n', "0::", &path) &&
	    read_record(say("/sys/fs/cgroup%s/cgroup.events", path.text).text, '\n', "frozen 1",
			&rest))
		return true;
	for (int hierarchy = 1; hierarchy < 32; hierarchy++) {
		if (read_record(groups.text, '\n', say("%d:freezer:", hierarchy).text, &path))
			return read_record(
				say("/sys/fs/cgroup/freezer%s/freezer.state", path.text).text, '\n',
				"FROZEN", &rest);
	}
	return false;
}

const char *process_obstacle(pid_t pid)
{
	struct words state;

	if (!read_status(pid, "State:\t", &state) || state.text[0] == 'Z' || state.text[0] == 'X')
		return "ended";
	if (state.text[0] == 'T' || state.text[0] == 't')
		return state.text[0] == 'T' ? "stopped" : "traced";
	return state.text[0] != 'R' && is_frozen(pid) ? "frozen" : NULL;
}
