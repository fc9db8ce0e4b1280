/* All that a file of tests includes. */
#ifndef API_TEST_H
#define API_TEST_H

#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "backend.h"
#include "message.h"
#include "remote.h"

/* A Criterion test, after which everything must close cleanly and with no warning logged. */
#define API_TEST(suite, name) DEFINE_TEST(suite, name, false)
/* One that is also on the usual tour, which the guest takes: see main.c. */
#define TOUR_TEST(suite, name) DEFINE_TEST(suite, name, true)

#define DEFINE_TEST(suite, name, marked)                                                     \
	static void suite##_##name##_body(void);                                             \
	__attribute__((constructor)) static void suite##_##name##_join(void)                 \
	{                                                                                    \
		static struct stop stop = { #suite "/" #name, suite##_##name##_body, marked, \
					    NULL };                                          \
		tour_add(&stop);                                                             \
	}                                                                                    \
	Test(suite, name)                                                                    \
	{                                                                                    \
		test_run(suite##_##name##_body);                                             \
	}                                                                                    \
	static void suite##_##name##_body(void)

struct stop {
	const char *name;
	void (*body)(void);
	bool marked;
	struct stop *next;
};

void tour_add(struct stop *stop);
const struct stop *tour_first(void);

/* Returns what the test lacked if it was skipped, and otherwise NULL. */
const char *test_try(void (*body)(void));
void test_run(void (*body)(void));

/* These skip the test, visibly, if something is missing. They come before anything is opened. */
#define needs(feature) test_need(backend_has(feature), #feature)
#define needs_version(major, minor) \
	test_need(fi_version() >= FI_VERSION(major, minor), "libfabric " #major "." #minor)
void test_need(bool present, const char *name);

/* The test provokes warnings on purpose. */
void allow_warnings(void);
/* So many of them hold this text, where the backend can tell. */
#define check_warnings(text, count) \
	(allow_warnings(),          \
	 backend_has(BACKEND_LOG) ? check_equal(backend_log(text), count) : (void)0)

#endif
