#include "pair.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct actor *local, remote;
static unsigned meetings;

const char *lab_setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		skip("runs only under tests/lab/lab --pair");
	return value;
}

void pair_start(unsigned port)
{
	unsigned rank = strcmp(lab_setting("WEFT_LAB_NODE"), "0") != 0;
	union address address = address_parse(local_address(), port);

	remote.rank = !rank;
	remote.address = address_parse(lab_setting("WEFT_LAB_PEER"), port);
	local = actor_start_at(rank, &address);
	open_endpoint(local, &(struct node_options){ .window = true });
	make_known(local, &remote);
	meet();
}

/* The file by which a guest says that it has come to the present meeting, and with what answer. */
static const char *token(unsigned rank, bool answer)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%u.%u.%u.%d", lab_setting("WEFT_LAB_SHARED"),
		 address_port(&remote.address), meetings, rank, answer);
	return path;
}

static bool remote_has_said(bool answer)
{
	return access(token(remote.rank, answer), F_OK) == 0;
}

bool both(bool condition)
{
	meetings++;
	actor_await(local);
	must_system(close(creat(token(local->rank, condition), 0600)));
	eventually(remote_has_said(true) || remote_has_said(false));
	return condition && remote_has_said(true);
}

bool either(bool condition)
{
	return !both(!condition);
}

void meet(void)
{
	both(true);
}

void wire(const char *verb, unsigned number)
{
	const char *program = lab_setting("WEFT_LAB_WIRE");
	pid_t child;
	int status;

	if (local->rank == 0) {
		child = fork_dependent();
		if (child == 0)
			must_system(execl(program, program, verb, number ? "1" : "0", NULL));
		eventually(waitpid(child, &status, WNOHANG) == child);
		check(status == 0);
	}
	meet();
}
