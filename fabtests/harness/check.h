/* Verdicts, time and deadlines: what every process of a test needs. Times are in seconds. */
#ifndef HARNESS_CHECK_H
#define HARNESS_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define EXIT_SKIP 77

/* The deadline of every wait that has none of its own. Only a failing test reaches it. */
#define PATIENCE 90.0

#define fail(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define require(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define require_that(condition) require(condition, "not true: %s", #condition)
/* For calls that return a negative libfabric error number, and for those that set errno. */
#define must(call) check_fabric(__FILE__, __LINE__, #call, (call))
#define must_system(call) check_system(__FILE__, __LINE__, #call, (call))

#define eventually(condition)                                            \
	for (double limit_ = now() + PATIENCE; !(condition); nap(0.005)) \
	require(now() < limit_, "never came true: %s", #condition)

_Noreturn void fail_at(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
_Noreturn void skip(const char *reason);
void check_fabric(const char *file, int line, const char *call, long result);
void check_system(const char *file, int line, const char *call, long result);

/* A measured figure, shown beside the verdict. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* All processes of a machine share this clock. */
double now(void);
void nap(double seconds);

/* In [0, 1); each process has its own series. */
double chance(void);

/* FI_PROVIDER as it was at the first call, and what follows from it. */
const char *provider_name(void);
const char *core_name(void);
bool over_sockets(void);

#endif
