#include "check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void (*failure_handler)(const char *message);

static _Thread_local char step[200];
static _Thread_local const char *caller;

void fail_at(const char *place, const char *format, ...)
{
	char text[1024], message[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(message, sizeof(message), "%s: %s%s%s%s%s", place, text,
		 caller ? "\nThe test had reached " : "", caller ?: "", *step ? "\n" : "", step);
	if (failure_handler)
		failure_handler(message);
	fprintf(stderr, "%s\n", message);
	exit(EXIT_FAILURE);
}

void during(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(step, sizeof(step), format, arguments);
	va_end(arguments);
}

void set_caller(const char *place)
{
	caller = place;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	require(memory, "no memory for %zu bytes", size);
	return memory;
}
