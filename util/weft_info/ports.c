#include "ports.h"

#include <string.h>

#include <rdma/fi_errno.h>

#include "discovery/port_range.h"
#include "findings.h"
#include "report.h"
#include "text.h"

#define FIRST_UNPRIVILEGED_PORT 1024

static struct {
	const char *name;
	bool is_used;
} cores[] = { { .name = "tcp" }, { .name = "net" } };

void ports_note_core(const char *core)
{
	for (size_t i = 0; i < sizeof(cores) / sizeof(*cores); i++)
		cores[i].is_used |= !strcmp(core, cores[i].name);
}

static void add_finding(enum severity severity, const char *cause, const char *problem,
			const struct weft_port_range *range)
{
	findings_add(severity, cause, problem,
		     text_format("set %s and %s to ports from %d to 65535, with room for every "
				 "endpoint of this host",
				 range->low_variable, range->high_variable,
				 FIRST_UNPRIVILEGED_PORT));
}

void ports_report(void)
{
	bool has_section = false;

	for (size_t i = 0; i < sizeof(cores) / sizeof(*cores); i++) {
		const struct weft_port_range range = weft_port_range_read(cores[i].name);

		if (!cores[i].is_used || !range.is_given)
			continue;
		if (!range.is_in_force) {
			add_finding(SEVERITY_WARNING, "port-range-ignored",
				    text_format("%d to %d is no range, so %s listens at any port",
						range.low, range.high, cores[i].name),
				    &range);
			continue;
		}
		if (range.low < FIRST_UNPRIVILEGED_PORT)
			add_finding(SEVERITY_WARNING, "port-range-privileged",
				    text_format("the port range begins at %d, so endpoints fail at "
						"random unless they run as root",
						range.low),
				    &range);
		if (!has_section)
			report_section("ports", "Port range", REPORT_TABLE);
		has_section = true;
		report_text("core", cores[i].name);
		report_number("low", (uint64_t)range.low);
		report_number("high", (uint64_t)range.high);
	}
}

bool ports_explain(const char *core, const struct trial *trial)
{
	const struct weft_port_range range = weft_port_range_read(core);

	if (!range.is_in_force || (trial->error != FI_EADDRINUSE && trial->error != FI_EACCES))
		return false;
	add_finding(SEVERITY_ERROR, "port-range-full",
		    text_format("two endpoints found no ports to use from %d to %d", range.low,
				range.high),
		    &range);
	return true;
}
