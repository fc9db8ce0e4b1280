/* The one header that a file of API tests includes. */
#ifndef API_TEST_H
#define API_TEST_H

#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "backend.h"
#include "message.h"
#include "remote.h"
#include "support/random.h"
#include "support/runner.h"

/* A Criterion test, after which everything must close cleanly and with no warning logged. */
#define API_TEST(suite, name) DEFINE_TEST(suite, name, false)
/* As API_TEST, and --tour without a pattern runs it too. The guest runs only these; see main.c. */
#define TOUR_TEST(suite, name) DEFINE_TEST(suite, name, true)

#define DEFINE_TEST(suite, test, is_usual)                                                    \
	static void suite##_##test##_body(void);                                              \
	static const struct test_case suite##_##test##_case = { .name = #suite "/" #test,     \
								.run = suite##_##test##_body, \
								.is_optional = !(is_usual) }; \
	__attribute__((constructor)) static void suite##_##test##_join(void)                  \
	{                                                                                     \
		tour_add(&suite##_##test##_case);                                             \
	}                                                                                     \
	Test(suite, test)                                                                     \
	{                                                                                     \
		test_run_in_criterion(&suite##_##test##_case);                                \
	}                                                                                     \
	static void suite##_##test##_body(void)

void tour_add(const struct test_case *test);
/* Runs the tests that the words select in this process, without Criterion. */
int tour_run(int count, char **words);
void test_run_in_criterion(const struct test_case *test);

/* These skip the test, visibly, if something is missing. They come before anything is opened. */
#define needs(feature) (backend_has(feature) ? (void)0 : skip("needs " #feature))
#define needs_version(major, minor)                         \
	(fi_version() >= FI_VERSION(major, minor) ? (void)0 \
						  : skip("needs libfabric " #major "." #minor))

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
/* Exactly count warnings must contain text, if the backend captures the log. */
#define check_warnings(text, count) \
	(allow_warnings(),          \
	 backend_has(BACKEND_LOG) ? check_equal(backend_log(text), count) : (void)0)

#endif
