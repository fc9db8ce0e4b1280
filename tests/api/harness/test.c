#include "test.h"

#include <setjmp.h>

static struct stop *first_stop, **next_stop = &first_stop;

static bool warnings_allowed;
static jmp_buf skipping;
static const char *lacking;

void tour_add(struct stop *stop)
{
	*next_stop = stop;
	next_stop = &stop->next;
}

const struct stop *tour_first(void)
{
	return first_stop;
}

void allow_warnings(void)
{
	warnings_allowed = true;
}

void test_need(bool present, const char *name)
{
	if (present)
		return;
	lacking = name;
	longjmp(skipping, 1);
}

const char *test_try(void (*body)(void))
{
	if (setjmp(skipping))
		return lacking;
	backend_start();
	warnings_allowed = false;
	during("%s", "");
	body();
	during("The test's own steps were done.");
	ops_check();
	nodes_close();
	ops_free();
	regions_free();
	if (!warnings_allowed)
		check_warnings("", 0);
	backend_finish();
	return NULL;
}

void test_run(void (*body)(void))
{
	const char *lack = test_try(body);

	if (lack)
		cr_skip_test("needs %s", lack);
}
