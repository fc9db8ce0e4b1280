#include "config/rail_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/params.h"
#include "util/macros.h"

#define BLANKS " \t"
#define SEPARATORS BLANKS "\r\n,;\"'"

static void copy_printable(char name[WEFT_RAIL_NAME], const char *text, size_t length)
{
	size_t used = 0;

	*name = '\0';
	for (size_t i = 0; i < length && used < WEFT_RAIL_NAME; i++) {
		unsigned char byte = (unsigned char)text[i];

		used += (size_t)snprintf(name + used, WEFT_RAIL_NAME - used,
					 byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
	}
	if (used >= WEFT_RAIL_NAME)
		memcpy(name + WEFT_RAIL_NAME - sizeof("..."), "...", sizeof("..."));
}

void weft_rail_name_copy(char name[WEFT_RAIL_NAME], const char *text)
{
	copy_printable(name, text, strlen(text));
}

/* Any other word before a colon is part of the name, as in eth0:1 or mlx5_0:1. */
static const char *take_core(const char **text)
{
	static const char *const cores[] = { "verbs", "tcp", "net" };

	for (size_t i = 0; i < weft_count(cores); i++) {
		const char *rest = *text;

		if (strncasecmp(rest, cores[i], strlen(cores[i])) != 0)
			continue;
		rest += strlen(cores[i]);
		rest += strspn(rest, BLANKS);
		if (*rest++ != ':')
			continue;
		*text = rest + strspn(rest, BLANKS "\"'");
		return cores[i];
	}
	return NULL;
}

static bool means_nothing(const char *name)
{
	static const char *const words[] = { "none", "no", "off", "false", "0" };

	for (size_t i = 0; i < weft_count(words); i++) {
		if (!strcasecmp(name, words[i]))
			return true;
	}
	return false;
}

bool weft_rail_name_next(const char **list, struct weft_rail_name *entry)
{
	if (!*list)
		return false;
	do {
		size_t length;

		*list += strspn(*list, SEPARATORS);
		if (!**list)
			return false;
		entry->core = take_core(list);
		length = strcspn(*list, SEPARATORS);
		copy_printable(entry->name, *list, length);
		*list += length;
	} while (!entry->core && means_nothing(entry->name));
	return true;
}

bool weft_rails_are_named(void)
{
	const char *regular = getenv(WEFT_PARAM_RAILS), *standby = getenv(WEFT_PARAM_STANDBY_RAILS);
	struct weft_rail_name entry;

	return weft_rail_name_next(&regular, &entry) || weft_rail_name_next(&standby, &entry);
}
