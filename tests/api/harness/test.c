#include "test.h"

#include <setjmp.h>

static struct tour_entry *first_entry, **next_entry = &first_entry;

static bool warnings_allowed;
static jmp_buf skipping;
static const char *lacking;

void tour_add(struct tour_entry *entry)
{
	*next_entry = entry;
	next_entry = &entry->next;
}

const struct tour_entry *tour_first(void)
{
	return first_entry;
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
