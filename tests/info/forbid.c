/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a command with one system call forbidden. Exits with 77 if the kernel cannot forbid it. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/forbid.h"
#include "support/runner.h"

int main(int argc, char **argv)
{
	require(argc > 2, "usage: forbid memfd_create|process_vm_readv|unix-sockets COMMAND...");
	if (!can_forbid())
		return EXIT_SKIP;
	if (!strcmp(argv[1], "memfd_create"))
		forbid_call(SYS_memfd_create);
	else if (!strcmp(argv[1], "process_vm_readv"))
		forbid_call(SYS_process_vm_readv);
	else if (!strcmp(argv[1], "unix-sockets"))
		forbid_unix_sockets();
	else
		fail("%s is no call that this program knows", argv[1]);
	execvp(argv[2], argv + 2);
	fail("%s: %m", argv[2]);
}
