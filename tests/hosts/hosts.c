#include "hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAND_INS 8

static unsigned ranks;

static int run_hostctl(const char *arguments)
{
	char line[1024];
	pid_t child;
	int status;

	snprintf(line, sizeof(line), "exec \"$0\" %s >&2", arguments);
	child = fork_dependent();
	if (child == 0)
		must_system(execl("/bin/sh", "sh", "-c", line, HOSTCTL, NULL));
	eventually(waitpid(child, &status, WNOHANG) == child);
	return status;
}

void hostctl(const char *format, ...)
{
	char arguments[512];
	va_list list;

	va_start(list, format);
	vsnprintf(arguments, sizeof(arguments), format, list);
	va_end(list);
	require(run_hostctl(arguments) == 0, "hostctl %s failed", arguments);
}

static bool write_setting(const char *path, const char *format, unsigned number)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);
	bool written = file >= 0 && dprintf(file, format, number) > 0;

	if (file >= 0)
		close(file);
	return written;
}

static bool become_root(void)
{
	unsigned user = geteuid(), group = getegid();

	return user == 0 ||
	       (!unshare(CLONE_NEWUSER) && write_setting("/proc/self/uid_map", "0 %u 1", user) &&
		write_setting("/proc/self/setgroups", "deny", 0) &&
		write_setting("/proc/self/gid_map", "0 %u 1", group));
}

void need_hosts(unsigned hosts, unsigned networks)
{
	char text[64];
	int status;

	need_sockets();
	allow_core_traffic();
	if (!become_root() || unshare(CLONE_NEWNET | CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		skip("cannot make namespaces here");
	unsetenv("FI_TCP_IFACE");
	unsetenv("FI_NET_IFACE");
	snprintf(text, sizeof(text), "%d", getpid());
	must_system(setenv("WEFT_HOSTS_OWNER", text, 1));
	snprintf(text, sizeof(text), "create %u %u", hosts, networks);
	status = run_hostctl(text);
	if (status == W_EXITCODE(EXIT_SKIP, 0))
		skip("cannot make hosts here; 'util/run hosts true' says why");
	require(status == 0, "hostctl %s failed", text);
}

static void join_namespace(const char *format, const char *host)
{
	char path[128];
	int file;

	snprintf(path, sizeof(path), format, host);
	file = open(path, O_RDONLY | O_CLOEXEC);
	must_system(file);
	must_system(setns(file, 0));
	close(file);
}

/*
 * Enters a host as "hostctl on" does. sysfs is remounted, since it shows its mounter's interfaces.
 */
static void enter_host(struct node *node, void *host)
{
	join_namespace("/run/netns/%s", host);
	join_namespace("/run/hosts/%s.uts", host);
	must_system(unshare(CLONE_NEWNS));
	must_system(mount("sysfs", "/sys", "sysfs", 0, NULL));
}

struct actor *actor_on(const char *host, const char *address, unsigned port)
{
	union address name = address_parse(address, port);
	struct actor *actor = actor_start_at(ranks++, &name);

	actor_order(actor, enter_host, host, strlen(host) + 1);
	return actor;
}

struct actor *node_on(const char *host, const char *address, unsigned port)
{
	struct actor *actor = actor_on(host, address, port);

	open_endpoint(actor, &(struct node_options){ .waiting = BY_SREAD, .window = true });
	actor_await(actor);
	return actor;
}

void pair_on_hosts(struct actor **first, struct actor **second)
{
	need_hosts(2, 1);
	*first = node_on("host1", "192.0.2.1", PORT);
	*second = node_on("host2", "192.0.2.2", PORT);
	introduce(*first, *second);
}

static struct actor *stand_in(unsigned rank, const char *address, unsigned port)
{
	static struct actor stand_ins[STAND_INS];
	static size_t count;

	check(count < STAND_INS);
	stand_ins[count] = (struct actor){ .rank = rank, .address = address_parse(address, port) };
	return &stand_ins[count++];
}

struct actor *known_as(const struct actor *actor, const char *address, unsigned port)
{
	return stand_in(actor->rank, address, port);
}

struct actor *entry_for(const char *address, unsigned port)
{
	return stand_in(ranks++, address, port);
}
