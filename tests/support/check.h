/* Assertions for every test program. They work in any thread, and all fail through fail_at. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define TEXT_OF(token) #token
#define LINE_TEXT(line) TEXT_OF(line)
#define HERE __FILE__ ":" LINE_TEXT(__LINE__)

#define fail(...) fail_at(HERE, __VA_ARGS__)
/* require takes a printf message, and check quotes its condition instead. */
#define require(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define check(condition) ((condition) ? (void)0 : fail("%s does not hold", #condition))
#define check_equal(actual, expected) \
	check_equal_at(HERE, #actual, (int64_t)(actual), (int64_t)(expected))
/* The call must return 0, as libfabric's do. */
#define must(call) check_zero_at(HERE, #call, call, fi_strerror)
/* The call must not return a negative number. It sets errno if it does. */
#define must_system(call) ((call) >= 0 ? (void)0 : fail("%s: %m", #call))

/* Names the current turn of a loop, for the message of a later failure in this thread. */
void during(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Calls a helper. If that fails, the message also gives the caller's line. */
#define FROM_HERE(call) (set_caller(HERE), call)
void set_caller(const char *place);

/* Zeroed memory. Fails the test instead of returning NULL. */
void *allocate(size_t size) __attribute__((returns_nonnull));

/* If set, it is given the message of a failure first. If it returns, the default follows. */
extern void (*failure_handler)(const char *message);

/* By default, prints the message and calls exit. */
_Noreturn void fail_at(const char *place, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* These are inline so that static analysis knows what holds after them. */
static inline void check_equal_at(const char *place, const char *text, int64_t actual,
				  int64_t expected)
{
	if (actual != expected)
		fail_at(place, "%s is %lld (%#llx), not %lld (%#llx)", text, (long long)actual,
			(unsigned long long)actual, (long long)expected,
			(unsigned long long)expected);
}

static inline void check_zero_at(const char *place, const char *text, long result,
				 const char *(*describe)(int error))
{
	if (result)
		fail_at(place, "%s returns %ld (%s)", text, result, describe((int)-result));
}

#endif
