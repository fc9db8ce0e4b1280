#include "estimate.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "config/limits.h"
#include "findings.h"
#include "ports.h"
#include "report.h"
#include "text.h"
#include "util/macros.h"
#include "util/os.h"

#define PAGE 4096
/* Measured: what the core and the provider keep for one connection, beside its receive buffers. */
#define SOCKET_LINK_BYTES (20 << 10)
#define DEVICE_LINK_BYTES (28 << 10)
/* A device's queues, at the size that they have if no limit is in the way. */
#define DEVICE_BASE_BYTES (5 << 20)
/* Stands in for the count of a trial that failed. */
#define USUAL_DESCRIPTORS 32
/* The first pages of a local link's two rings, and the page through which its peer is woken. */
#define LOCAL_LINK_BYTES (20 << 10)
/* The endpoint's local listener, and its worker's set of local sockets and its own such page. */
#define LOCAL_DESCRIPTORS 3

struct needs {
	uint64_t idle, busy, locked, descriptors;
	uint64_t local_peers, shared;
};

static uint64_t receive_buffers(const struct weft_params *params, const struct weft_traits *traits,
				uint64_t links)
{
	if (params->receive_mode == WEFT_RECEIVE_LINK)
		return links * traits->link_receives;
	return weft_max(weft_min(traits->srx_spare + links, traits->srx_max), traits->srx_min);
}

static struct needs estimate(const struct weft_params *params, const struct weft_traits *traits,
			     const struct trial *trial, uint64_t links, size_t rails)
{
	uint64_t buffer = weft_traits_packet_size(traits, params);
	uint64_t buffers = receive_buffers(params, traits, links);
	struct needs needs = { .descriptors =
				       trial->failure ? USUAL_DESCRIPTORS : trial->descriptors };

	if (traits->device) {
		needs.locked =
			rails * (DEVICE_BASE_BYTES + buffers * buffer) + links * DEVICE_LINK_BYTES;
		needs.idle = trial->resident + buffers * buffer + links * DEVICE_LINK_BYTES;
		needs.busy = needs.idle;
	} else {
		/* Only the pages of a buffer that a packet has reached are resident. */
		needs.idle = trial->resident + buffers * PAGE + links * SOCKET_LINK_BYTES;
		needs.busy = needs.idle + buffers * (buffer - PAGE);
		needs.descriptors += links;
	}
	return needs;
}

/* Takes it that the host runs one process for each processor. Each has a socket, over any core. */
static void add_local_needs(struct needs *needs, const struct weft_traits *traits, uint64_t peers)
{
	long others = sysconf(_SC_NPROCESSORS_ONLN) - 1;

	needs->local_peers = weft_min(peers, others > 1 ? (uint64_t)others : 1);
	needs->shared = PAGE + needs->local_peers * LOCAL_LINK_BYTES;
	needs->descriptors += LOCAL_DESCRIPTORS + (traits->device ? needs->local_peers : 0);
}

static uint64_t soft_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return REPORT_UNLIMITED;
	return limit.rlim_cur;
}

static uint64_t locked_limit(void)
{
	size_t limit = weft_os_lock_limit();

	return limit == SIZE_MAX ? REPORT_UNLIMITED : limit;
}

/* Each returns whether its limit is why the trial failed. */
static bool explain_locked(const struct needs *needs, const struct trial *trial, uint64_t peers)
{
	uint64_t limit = locked_limit();
	bool fatal = trial->failure && limit < needs->locked &&
		     (trial->cause == FI_WEFT_NO_LOCKED_MEMORY || trial->error == FI_ENOMEM);

	if (limit < needs->locked)
		findings_add(fatal ? SEVERITY_ERROR : SEVERITY_WARNING, "memlock-too-low",
			     text_format("%s may be locked, but %" PRIu64
					 " peers need about %s, and large transfers more",
					 text_size(limit), peers, text_size(needs->locked)),
			     "ulimit -l unlimited; for jobs, raise memlock in limits.conf(5) and "
			     "LimitMEMLOCK in the scheduler's unit");
	return fatal;
}

static bool explain_descriptors(const struct needs *needs, const struct trial *trial,
				uint64_t peers)
{
	uint64_t limit = soft_limit(RLIMIT_NOFILE);
	bool fatal = trial->failure && (trial->cause == FI_WEFT_NO_DESCRIPTORS ||
					trial->error == FI_EMFILE || limit < USUAL_DESCRIPTORS);

	if (fatal || limit < needs->descriptors)
		findings_add(fatal ? SEVERITY_ERROR : SEVERITY_WARNING, "descriptors-too-few",
			     text_format("%" PRIu64 " descriptors may be open, but %" PRIu64
					 " peers need about %" PRIu64 "%s",
					 limit, peers, needs->descriptors,
					 fatal ? "" : ", so they will take turns"),
			     /* Crossed dials hold two sockets for a moment. */
			     text_format("ulimit -n %" PRIu64 "; for jobs, raise nofile in "
					 "limits.conf(5) and LimitNOFILE in the scheduler's unit",
					 weft_max(2 * needs->descriptors, 1024)));
	return fatal;
}

static void budget_report(const struct weft_params *params, const struct weft_traits *traits,
			  uint64_t peers)
{
	uint64_t budget = params->max_connections;

	report_section("budget", "Connection budget", REPORT_RECORD);
	if (budget != WEFT_PARAM_AUTO) {
		report_number("connections", budget);
		report_text("set_by", "FI_OFI_WEFT_MAX_CONNECTIONS");
	} else if (traits->device) {
		report_text("connections", NULL);
		report_text("set_by", "the device and FI_OFI_WEFT_CORE_CQ_SIZE");
	} else {
		report_number("connections", WEFT_SOCKET_BUDGET(soft_limit(RLIMIT_NOFILE)));
		report_text("set_by", "ulimit -n; a few less for each endpoint and rail");
	}
	if (budget < peers)
		findings_add(SEVERITY_NOTE, "budget-below-peers",
			     text_format("%" PRIu64 " peers will take turns at %" PRIu64
					 " connections",
					 peers, budget),
			     "if they are all busy at once, raise FI_OFI_WEFT_MAX_CONNECTIONS");
}

void estimate_report(const struct weft_params *params, const struct weft_traits *traits,
		     const struct trial *trial, uint64_t peers, size_t rails)
{
	uint64_t links = weft_min(peers, params->max_connections);
	struct needs needs = estimate(params, traits, trial, links, rails);
	bool explained;

	budget_report(params, traits, peers);
	if (params->shm)
		add_local_needs(&needs, traits, links);
	explained = explain_locked(&needs, trial, peers);
	explained |= explain_descriptors(&needs, trial, peers);
	explained |= ports_explain(traits->name, trial);
	if (trial->failure && !explained)
		findings_add(
			SEVERITY_ERROR, "trial-failed",
			text_format("an endpoint could not send to its neighbour: %s",
				    trial->failure),
			"check that the interface is up and that no firewall stops connections "
			"to it; FI_LOG_LEVEL=info weft_info shows each step");

	report_section("needs", text_format("Expected needs over %s", traits->name), REPORT_RECORD);
	report_number("peers", peers);
	report_number("local_peers", needs.local_peers);
	report_size("memory_with_small_messages", needs.idle);
	report_size("memory_with_full_buffers", needs.busy);
	report_size("more_for_unexpected_messages", params->unexpected_budget);
	report_size("shared_memory_when_idle", needs.shared);
	report_size("locked_memory", needs.locked);
	report_size("locked_memory_limit", locked_limit());
	report_number("descriptors", needs.descriptors);
	report_number("descriptor_limit", soft_limit(RLIMIT_NOFILE));
}
