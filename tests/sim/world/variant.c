#include "world/variant.h"

#include <stdlib.h>
#include <string.h>

#include "config/params.h"
#include "core/core.h"
#include "local/local.h"
#include "support/environment.h"
#include "support/gpu.h"
#include "support/key.h"
#include "support/relocation.h"
#include "world/log.h"
#include "world/node.h"
#include "world/service.h"

static const char *const variants[SIM_VARIANTS] = {
	"verbs-1.17-shared", "tcp-1.17-shared", "verbs-2.6-shared", "tcp-2.6-shared",
	"verbs-1.17-link",   "tcp-1.17-link",   "verbs-2.6-link",   "tcp-2.6-link",
};

const char *sim_variant_name(unsigned variant)
{
	return variants[variant];
}

unsigned sim_variant_find(const char *name)
{
	for (unsigned variant = 0; variant < SIM_VARIANTS; variant++) {
		if (!strcmp(name, variants[variant]))
			return variant;
	}
	fail("%s is not a variant such as %s or %s", name, variants[0], variants[7]);
}

void sim_variant_open(unsigned variant)
{
	sim_node_install();
	sim_core_open(variant & 1 ? SIM_TCP : SIM_VERBS,
		      variant & 2 ? SIM_RELEASE_2_6 : SIM_RELEASE_1_17);
	sim_local_open();
	sim_service_delay = 20 * WEFT_US;
	for (const struct weft_param *param = weft_param_table; param->variable; param++)
		unsetenv(param->variable);
	unsetenv("FI_AV_REMOVE_CLEANUP");
	if (getenv("WEFT_TEST_KEY"))
		use_key(JOB_KEY);
	sim_set("SHM", "0");
	sim_set("RECEIVE_MODE", variant & 4 ? "link" : "shared");
}

void sim_variant_close(void)
{
	require(!sim_log_count(NULL, "leaked"), "%s", sim_log_find(NULL, "leaked"));
	sim_log_clear();
	sim_log_watcher = NULL;
	if (gpu_mode() == GPU_UNUSED)
		relocation = NULL;
	sim_core_close();
	sim_local_close();
	sim_current = NULL;
}

void sim_set(const char *name, const char *value)
{
	sim_trace("%s=%s", name, value);
	set_parameter(name, *value ? value : NULL);
}
