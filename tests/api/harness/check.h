/* Assertions. They end the test, work in any thread, and name the step that it had reached. */
#ifndef API_CHECK_H
#define API_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

/* How long anything may take that must happen. */
#define PATIENCE (30 * SECOND)
#define PATIENCE_MS ((int)(PATIENCE / MILLISECOND))

#define TEXT_OF(token) #token
#define LINE_TEXT(line) TEXT_OF(line)
#define HERE __FILE__ ":" LINE_TEXT(__LINE__)

_Noreturn void fail_at(const char *place, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* From now on, a failure is printed and ends the process. */
void check_without_criterion(void);

/* Says which case of a loop is running, for the message of a failure. */
void during(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Remembers the test's line while the harness works for it. */
void reach(const char *place);
#define FROM_HERE(call) (reach(HERE), call)

#define fail(...) fail_at(HERE, __VA_ARGS__)
#define check(condition) ((condition) ? (void)0 : fail("%s does not hold", #condition))

static inline void check_equal_at(const char *place, const char *text, int64_t actual,
				  int64_t expected)
{
	if (actual != expected)
		fail_at(place, "%s is %lld (%#llx), not %lld (%#llx)", text, (long long)actual,
			(unsigned long long)actual, (long long)expected,
			(unsigned long long)expected);
}

#define check_equal(actual, expected) \
	check_equal_at(HERE, #actual, (int64_t)(actual), (int64_t)(expected))
#define must(call) check_equal_at(HERE, #call, call, 0)

/* Zeroed, and never NULL. */
void *allocate(size_t size);

#endif
