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
#define API_TEST(suite, name)                    \
	static void suite##_##name##_body(void); \
	Test(suite, name)                        \
	{                                        \
		test_run(suite##_##name##_body); \
	}                                        \
	static void suite##_##name##_body(void)

/* A test that is also a stop of the tour: see tour.c. It must not skip over verbs. */
#define TOUR_TEST(suite, name)                                                               \
	static void suite##_##name##_body(void);                                             \
	__attribute__((constructor)) static void suite##_##name##_join(void)                 \
	{                                                                                    \
		static struct stop stop = { #suite "/" #name, suite##_##name##_body, NULL }; \
		stop.next = tour_stops;                                                      \
		tour_stops = &stop;                                                          \
	}                                                                                    \
	API_TEST(suite, name)

struct stop {
	const char *name;
	void (*body)(void);
	const struct stop *next;
};

extern const struct stop *tour_stops;

void test_run(void (*body)(void));

/* Skips the test, visibly, unless the backend has the feature. Comes before anything is opened. */
#define needs(feature) test_need(feature, #feature)
void test_need(enum backend_feature feature, const char *name);

/* The same, unless libfabric has this version of the API. */
void needs_version(int major, int minor);

/* The test provokes warnings on purpose. */
void allow_warnings(void);
/* So many of them hold this text, where the backend can tell. */
#define check_warnings(text, count) \
	(allow_warnings(),          \
	 backend_has(BACKEND_LOG) ? check_equal(backend_log(text), count) : (void)0)

#endif
