#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <criterion/criterion.h>

#define FAILURE "%s: %s\nThe test had reached %s. %s"

static _Thread_local char step[200];
static _Thread_local const char *reached = "its start";

static bool without_criterion;

void check_without_criterion(void)
{
	without_criterion = true;
}

void fail_at(const char *place, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!without_criterion)
		cr_assert_fail(FAILURE, place, text, reached, step);
	fprintf(stderr, FAILURE "\n", place, text, reached, step);
	_Exit(EXIT_FAILURE);
}

void during(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(step, sizeof(step), format, arguments);
	va_end(arguments);
}

void reach(const char *place)
{
	reached = place;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	check(memory);
	return memory;
}
