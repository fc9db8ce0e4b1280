#include "test.h"

const struct stop *tour_stops;

static bool warnings_allowed;

void allow_warnings(void)
{
	warnings_allowed = true;
}

void test_need(enum backend_feature feature, const char *name)
{
	if (!backend_has(feature))
		cr_skip_test("needs %s", name);
}

void needs_version(int major, int minor)
{
	if (fi_version() < (uint32_t)FI_VERSION(major, minor))
		cr_skip_test("needs libfabric %d.%d", major, minor);
}

void test_run(void (*body)(void))
{
	backend_start();
	warnings_allowed = false;
	body();
	during("The test's own steps were done.");
	ops_check();
	nodes_close();
	ops_free();
	regions_free();
	if (!warnings_allowed)
		check_warnings("", 0);
	backend_finish();
}
