/* SPDX-License-Identifier: BSD-2-Clause */
/* The trial alone gives each verdict. The rest of this file only looks for the reason for a "no".
 */
#include "local.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "findings.h"
#include "report.h"
#include "siblings.h"
#include "text.h"

/* The kernel shows every user that the reader's user namespace has no number for as this one. */
#define OVERFLOW_USER 65534
/* The largest memory file of a link: two rings for the longest packets. */
#define LARGEST_FILE (8 << 20)
#define YAMA_SETTING "/proc/sys/kernel/yama/ptrace_scope"

struct reason {
	enum severity severity;
	const char *cause, *problem, *remedy;
};

static rlim_t soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

static struct reason explain_call(const char *call, int error)
{
	if (error == EMFILE || error == ENFILE)
		return (struct reason){ SEVERITY_WARNING, "shm-descriptors",
					"too few descriptors are free", "ulimit -n 1024" };
	return (struct reason){ SEVERITY_WARNING, "shm-call-forbidden",
				text_format("%s fails: %s", call, strerror(error)),
				"allow it in the seccomp profile or the security policy of the "
				"container or service" };
}

static struct reason explain_shared_memory(const struct weft_params *params,
					   const struct sibling_trial *trial)
{
	if (!params->shm)
		return (struct reason){ SEVERITY_NOTE, "shm-off", "FI_OFI_WEFT_SHM turns it off",
					"unset FI_OFI_WEFT_SHM" };
	if (*trial->failure)
		return (struct reason){ SEVERITY_WARNING, "shm-trial-failed",
					text_format("one process could not send to its sibling: %s",
						    trial->failure),
					"FI_LOG_LEVEL=info weft_info shows each step; if jobs fail "
					"in the same way, "
					"export FI_OFI_WEFT_SHM=0" };
	if (geteuid() == OVERFLOW_USER)
		return (struct reason){
			SEVERITY_WARNING, "shm-overflow-user",
			"user id 65534 is not trusted, since every user that a user "
			"namespace does not map appears as it",
			"run as another user"
		};
	if (trial->socket_error)
		return explain_call("listening on a unix socket", trial->socket_error);
	if (trial->file_error)
		return explain_call("memfd_create", trial->file_error);
	if (soft_limit(RLIMIT_FSIZE) < LARGEST_FILE)
		return (struct reason){ SEVERITY_WARNING, "shm-file-size-limit",
					text_format("files may have only %s, and that holds for "
						    "memory files too",
						    text_size(soft_limit(RLIMIT_FSIZE))),
					"ulimit -f unlimited" };
	return (struct reason){
		SEVERITY_WARNING, "shm-unavailable", "the processes could not set it up",
		"check that ulimit -n and ulimit -v leave room, and that no security "
		"policy stops a process from passing memory files to another"
	};
}

/* 0 also on a kernel without Yama. */
static int ptrace_scope(void)
{
	FILE *setting = fopen(YAMA_SETTING, "r");
	int digit = setting ? fgetc(setting) : '0';

	if (setting)
		fclose(setting);
	return digit > '0' && digit <= '9' ? digit - '0' : 0;
}

static struct reason explain_single_copy(const struct weft_params *params,
					 const struct sibling_trial *trial)
{
	if (!params->zero_copy)
		return (struct reason){ SEVERITY_NOTE, "single-copy-off",
					"FI_OFI_WEFT_ZERO_COPY turns it off",
					"unset FI_OFI_WEFT_ZERO_COPY" };
	/* No rule about other processes stops one from reading itself. */
	if (trial->own_read_error)
		return (struct reason){ SEVERITY_NOTE, "single-copy-forbidden",
					text_format("process_vm_readv fails: %s",
						    strerror(trial->own_read_error)),
					"allow it in the seccomp profile of the container or "
					"service" };
	if (trial->sibling_read_error == EPERM && ptrace_scope())
		return (struct reason){
			SEVERITY_NOTE, "single-copy-yama",
			text_format("Yama's ptrace_scope is %d, so a process may not "
				    "read its sibling's memory",
				    ptrace_scope()),
			"sysctl kernel.yama.ptrace_scope=0, if the site allows it"
		};
	if (trial->sibling_read_error)
		return (struct reason){ SEVERITY_NOTE, "single-copy-denied",
					text_format(
						"a process may not read its sibling's memory: %s",
						strerror(trial->sibling_read_error)),
					"check that the program is readable and changes no user or "
					"group id, and that no security policy forbids ptrace" };
	return (struct reason){ SEVERITY_NOTE, "single-copy-unavailable",
				"the provider did not use it, although process_vm_readv works",
				"check that no seccomp profile forbids set_robust_list" };
}

void local_report(const struct weft_params *params)
{
	const struct sibling_trial trial =
		params->shm ? siblings_try() : (struct sibling_trial){ 0 };
	const char *loss = "long transfers within this host are copied twice";
	struct reason reason = { 0 };

	if (!trial.shared_memory) {
		loss = "processes of this host get no shared memory";
		reason = explain_shared_memory(params, &trial);
	} else if (!trial.single_copy) {
		reason = explain_single_copy(params, &trial);
	}
	if (reason.cause)
		findings_add(reason.severity, reason.cause,
			     text_format("%s: %s", loss, reason.problem), reason.remedy);

	report_section("local", "Between processes of this host", REPORT_RECORD);
	report_flag("shared_memory", trial.shared_memory);
	report_flag("single_copy", trial.single_copy);
	report_text("why_not", reason.problem);
}
