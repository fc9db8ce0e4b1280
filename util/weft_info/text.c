#include "text.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Chained, so that a leak checker sees them as kept on purpose. */
static struct block {
	struct block *older;
	max_align_t bytes[];
} *volatile newest;

void *lasting_memory(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		errx(1, "out of memory");
	block->older = newest;
	newest = block;
	return block->bytes;
}

char *text_format(const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	text = lasting_memory(size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

const char *text_join(const char *list, const char *separator, const char *item)
{
	return list ? text_format("%s%s%s", list, separator, item) : text_format("%s", item);
}

const char *text_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	int power = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
	uint64_t unit = 1ULL << (10 * power);

	if (bytes % unit == 0)
		return text_format("%" PRIu64 " %s", bytes / unit, units[power]);
	return text_format("%.1f %s", (double)bytes / (double)unit, units[power]);
}

const char *text_quote(const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,:/@";
	char *quoted, *end;

	if (*word && !word[strspn(word, plain)])
		return word;
	quoted = lasting_memory(4 * strlen(word) + sizeof("''"));
	end = stpcpy(quoted, "'");
	for (; *word; word++) {
		if (*word == '\'')
			end = stpcpy(end, "'\\''");
		else
			*end++ = *word;
	}
	*end = '\'';
	return quoted;
}

const char *text_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}
