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

#define DEFINE_TEST(suite, name, is_usual)                                                  \
	static void suite##_##name##_body(void);                                            \
	__attribute__((constructor)) static void suite##_##name##_join(void)                \
	{                                                                                   \
		static struct tour_entry entry = { #suite "/" #name, suite##_##name##_body, \
						   is_usual, NULL };                        \
		tour_add(&entry);                                                           \
	}                                                                                   \
	Test(suite, name)                                                                   \
	{                                                                                   \
		test_run(suite##_##name##_body);                                            \
	}                                                                                   \
	static void suite##_##name##_body(void)

struct tour_entry {
	const char *name;
	void (*body)(void);
	bool is_usual;
	struct tour_entry *next;
};

void tour_add(struct tour_entry *entry);
const struct tour_entry *tour_first(void);

/* Returns what the test lacked if it was skipped, and otherwise NULL. */
const char *test_try(void (*body)(void));
void test_run(void (*body)(void));

/* These skip the test, visibly, if something is missing. They come before anything is opened. */
#define needs(feature) test_need(backend_has(feature), #feature)
#define needs_version(major, minor) \
	test_need(fi_version() >= FI_VERSION(major, minor), "libfabric " #major "." #minor)
void test_need(bool present, const char *name);

/* A call that is given SHORT_MS must wait for that long, and then return the error. */
#define SHORT_MS 20
#define times_out(call, error)                                          \
	do {                                                            \
		uint64_t start = backend_now();                         \
		check_equal(call, error);                               \
		check(backend_now() - start >= SHORT_MS * MILLISECOND); \
	} while (0)

/* The test provokes warnings on purpose. */
void allow_warnings(void);
/* So many of them hold this text, where the backend can tell. */
#define check_warnings(text, count) \
	(allow_warnings(),          \
	 backend_has(BACKEND_LOG) ? check_equal(backend_log(text), count) : (void)0)

#endif
