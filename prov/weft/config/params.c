/* The table of variables, and the parsers of their values. */
#include "config/params.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "config/limits.h"
#include "diag/log.h"
#include "util/macros.h"
#include "util/os.h"

#define AUTO "auto"
/* Large enough to mean "no limit", small enough that sums of them cannot overflow. */
#define SIZE_LIMIT (SIZE_MAX / 4)
#define TIME_LIMIT (WEFT_SECOND * 3600 * 24 * 365)

#define ANY_SIZE "a size such as 4096, 64k or 256M"
#define ANY_TIME "a time such as 250ms, 3s or 2m, of at most a year"
#define ON_OR_OFF "1 or 0 (also yes or no, on or off, true or false)"
#define RAIL_LIST "a comma list of [core:]name such as mlx5_1,tcp:eth0"

#define PARAM(name, type, member, text)                                                    \
	.variable = WEFT_PARAM_PREFIX name, .kind = WEFT_PARAM_##type, .fallback = (text), \
	.offset = offsetof(struct weft_params, member)

const struct weft_param weft_param_table[] = {
	{
		PARAM("EAGER_LIMIT", SIZE, eager_limit, AUTO),
		.max = WEFT_EAGER_MAX,
		.accepts = "auto, or a size from 0 to 1M such as 16k",
		.purpose = "The largest message that is sent without waiting for its receive",
	},
	{
		PARAM("UNEXPECTED_BUDGET", SIZE, unexpected_budget, "256M"),
		.max = SIZE_LIMIT,
		.accepts = ANY_SIZE,
		.purpose = "Memory for an endpoint's unexpected messages, past which senders send "
			   "headers only",
	},
	{
		PARAM("UNEXPECTED_CAP", SIZE, unexpected_cap, "0"),
		.zero_is_no_limit = true,
		.max = SIZE_LIMIT,
		.accepts = ANY_SIZE,
		.purpose = "Memory for an endpoint's unexpected messages, past which senders are "
			   "held back, which can deadlock MPI programs; 0 is no cap",
	},
	{
		PARAM("CORE_CQ_SIZE", SIZE, core_cq_size, AUTO),
		.min = 64,
		.max = WEFT_QUEUE_SIZE_MAX,
		.accepts = "auto, or a number from 64 to 16M such as 32k",
		.purpose = "Entries in a worker's verbs completion queue",
	},
	{
		PARAM("SPARE_BUFFERS", SIZE, spare_buffers, AUTO),
		.max = WEFT_QUEUE_SIZE_MAX,
		.accepts = "auto, or a number from 0 to 16M such as 4k",
		.purpose = "The most verbs receive buffers that a worker lends to busy senders",
	},
	{
		PARAM("WORKERS", SIZE, workers, AUTO),
		.min = 1,
		.max = WEFT_WORKERS_MAX,
		.accepts = "auto, or a number from 1 to 64",
		.purpose =
			"The most threads that can use one domain without waiting for each other",
	},
	{
		PARAM("MAX_CONNECTIONS", SIZE, max_connections, AUTO),
		.min = 2,
		.max = WEFT_QUEUE_SIZE_MAX,
		.accepts = "auto, or a number from 2 to 16M such as 1000",
		.purpose =
			"The most connections of a domain; idle ones are parked to stay within it",
	},
	{
		.variable = WEFT_PARAM_RAILS,
		.kind = WEFT_PARAM_NAMES,
		.fallback = "none",
		.accepts = "auto, or " RAIL_LIST,
		.purpose = "Further interfaces or RDMA devices, for fail-over and for striping",
	},
	{
		.variable = WEFT_PARAM_STANDBY_RAILS,
		.kind = WEFT_PARAM_NAMES,
		.fallback = "none",
		.accepts = RAIL_LIST,
		.purpose =
			"Interfaces or RDMA devices that are used only while no other rail works",
	},
	{
		PARAM("DIAL_TIMEOUT", TIME, dial_timeout, "3s"),
		.zero_is_no_limit = true,
		.accepts = ANY_TIME,
		.purpose = "How long refused connections are retried; 0 is no limit",
	},
	{
		PARAM("SILENCE_TIMEOUT", TIME, silence_timeout, "15m"),
		.zero_is_no_limit = true,
		.accepts = ANY_TIME,
		.purpose = "How long a peer may be silent while work is pending; 0 is no limit",
	},
	{
		PARAM("FAIL_RECEIVES", SWITCH, fail_receives, "0"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether receives that name a peer fail when it is given up",
	},
	{
		PARAM("LINGER", TIME, linger, "10s"),
		.accepts = ANY_TIME,
		.purpose = "How long close and exit wait for completed sends to be acknowledged",
	},
	{
		PARAM("RECEIVE_MODE", RECEIVE_MODE, receive_mode, AUTO),
		.accepts = "auto, shared or link",
		.purpose = "Whether connections share receive buffers or each has its own",
	},
	{
		PARAM("SHM", SWITCH, shm, "1"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether peers on the same host are reached through shared memory",
	},
	{
		PARAM("PACKING", SWITCH, packing, "1"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether back-to-back small messages to a peer share one core send",
	},
	{
		PARAM("ZERO_COPY", SWITCH, zero_copy, "1"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether large transfers register application memory and move by RMA "
			   "read",
	},
	{
		PARAM("NATIVE_WRITES", SWITCH, native_writes, "0"),
		.accepts = ON_OR_OFF,
		.purpose =
			"Whether an RDMA device serves RMA writes, which a broken connection may "
			"then repeat; both sides must allow it",
	},
	{
		.variable = WEFT_PARAM_KEY_FILE,
		.kind = WEFT_PARAM_NAMES,
		.fallback = "none",
		.accepts =
			"the path of a file that only its owner can read, with at least 16 bytes",
		.purpose = "A file with the job's key; only its holders get a connection",
	},
	{
		PARAM("CHECKSUM", SWITCH, checksum, "0"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether data that crosses a network carries checksums, and is sent "
			   "again if it arrives damaged; either side may ask for it",
	},
	{
		PARAM("COUNTERS", SWITCH, counters, "0"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether an endpoint logs a summary of its counters when it closes",
	},
	{
		PARAM("AS_RXM", SWITCH, as_rxm, "0"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether ofi_weft takes the name and place of ofi_rxm in this process, "
			   "for programs that accept only providers that they know",
	},
	{ 0 },
};

/* Words, separated by spaces, and what they stand for. A list of them ends with a null entry. */
struct meaning {
	const char *words;
	uint64_t value;
};

/* The first of each list of units is that of a bare number. */
static const struct meaning size_units[] = {
	{ "b byte bytes", 1 },
	{ "k kb ki kib kbyte kbytes kilobyte kilobytes", 1ULL << 10 },
	{ "m mb mi mib mbyte mbytes megabyte megabytes", 1ULL << 20 },
	{ "g gb gi gib gbyte gbytes gigabyte gigabytes", 1ULL << 30 },
	{ "t tb ti tib", 1ULL << 40 },
	{ 0 },
};

static const struct meaning time_units[] = {
	{ "s sec secs second seconds", WEFT_SECOND },
	{ "us \u00b5s \u03bcs usec usecs microsecond microseconds", WEFT_US },
	{ "ms msec msecs millisecond milliseconds", WEFT_MS },
	{ "m min mins minute minutes", 60 * WEFT_SECOND },
	{ "h hr hrs hour hours", 3600 * WEFT_SECOND },
	{ "d day days", 24 * 3600 * WEFT_SECOND },
	{ 0 },
};

static const struct meaning switch_words[] = {
	{ "1 y yes on t true enable enabled", true },
	{ "0 n no off f false disable disabled", false },
	{ 0 },
};

/* For a limit whose 0 means that there is none. */
static const struct meaning no_limit[] = {
	{ "none never off unlimited infinite infinity inf", 0 },
	{ 0 },
};

static const struct meaning receive_modes[] = {
	{ AUTO, WEFT_RECEIVE_AUTO },
	{ "shared", WEFT_RECEIVE_SHARED },
	{ "link", WEFT_RECEIVE_LINK },
	{ 0 },
};

#define SPACE " \t\r\n"
/* No value that is accepted, or name that is near one of ours, is longer. */
#define TEXT_MAX 64

bool weft_param_trim(const char *text, char *trimmed, size_t size)
{
	const char *end = text + strlen(text);

	for (;;) {
		text += strspn(text, SPACE);
		while (end > text && strchr(SPACE, end[-1]))
			end--;
		if (end - text < 2 || (*text != '"' && *text != '\'') || end[-1] != *text)
			break;
		text++;
		end--;
	}
	snprintf(trimmed, size, "%.*s", (int)weft_max(end - text, 0), text);
	return end - text < (ptrdiff_t)size;
}

bool weft_param_is_blank(const char *text)
{
	char trimmed[TEXT_MAX];

	return !text || (weft_param_trim(text, trimmed, TEXT_MAX) && !*trimmed);
}

static bool find_word(const char *text, size_t length, const struct meaning *meanings,
		      uint64_t *value)
{
	for (; meanings->words; meanings++) {
		for (const char *word = meanings->words; *word; word += strspn(word, " ")) {
			size_t size = strcspn(word, " ");

			if (size == length && !strncasecmp(text, word, length)) {
				*value = meanings->value;
				return true;
			}
			word += size;
		}
	}
	return false;
}

static bool parse_word(const char *text, const struct meaning *meanings, uint64_t *value)
{
	return find_word(text, strlen(text), meanings, value);
}

/*
 * Takes a decimal number and its unit from the front of *text. strtod would follow the
 * application's locale, and take signs, exponents and "nan". Fractions round up, so that a tiny
 * time never becomes 0, "no limit". A comma is refused, since it may mark thousands or a fraction.
 */
static bool take_quantity(const char **rest, const struct meaning *units, bool needs_unit,
			  uint64_t *value)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool fraction = false, any = false;
	uint64_t unit = units[0].value;
	const char *text = *rest;
	size_t length;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		any = true;
		digits = digits * 10 + (unsigned)(*text - '0');
		divisor *= fraction ? 10 : 1;
		if (digits > UINT64_MAX || divisor > UINT64_MAX)
			return false;
	}
	text += strspn(text, SPACE);
	length = strcspn(text, SPACE "0123456789");
	if (!any || (length ? !find_word(text, length, units, &unit) : needs_unit || *text))
		return false;
	*rest = text + length + strspn(text + length, SPACE);

	digits = (digits * unit + divisor - 1) / divisor;
	*value = (uint64_t)digits;
	return digits <= UINT64_MAX;
}

static bool parse_size(const struct weft_param *param, const char *text, uint64_t *value)
{
	if (!strcasecmp(text, AUTO)) {
		*value = WEFT_PARAM_AUTO;
		return !strcmp(param->fallback, AUTO);
	}
	return take_quantity(&text, size_units, false, value) && !*text && *value >= param->min &&
	       *value <= param->max;
}

/* Parts add up, as in "1m30s". */
static bool parse_time(const char *text, uint64_t *value)
{
	uint64_t part;

	*value = 0;
	for (bool first = true; first || *text; first = false) {
		if (!take_quantity(&text, time_units, !first, &part) || part > TIME_LIMIT - *value)
			return false;
		*value += part;
	}
	return true;
}

bool weft_param_parse(const struct weft_param *param, const char *given, struct weft_params *params)
{
	void *member = (char *)params + param->offset;
	char text[TEXT_MAX];
	uint64_t value;

	if (!weft_param_trim(given, text, TEXT_MAX))
		return param->kind == WEFT_PARAM_NAMES;
	if (param->zero_is_no_limit && parse_word(text, no_limit, &value))
		strcpy(text, "0");
	switch (param->kind) {
	case WEFT_PARAM_SIZE:
		if (!parse_size(param, text, &value))
			return false;
		*(size_t *)member = value;
		break;
	case WEFT_PARAM_TIME:
		if (!parse_time(text, &value))
			return false;
		*(uint64_t *)member = value;
		break;
	case WEFT_PARAM_SWITCH:
		if (!parse_word(text, switch_words, &value))
			return false;
		*(bool *)member = value;
		break;
	case WEFT_PARAM_RECEIVE_MODE:
		if (!parse_word(text, receive_modes, &value))
			return false;
		*(enum weft_receive_mode *)member = (enum weft_receive_mode)value;
		break;
	case WEFT_PARAM_NAMES:
		break;
	}
	return true;
}

/* The fewest letters to add, drop or replace to make name of the first length letters of typed. */
static size_t edit_distance(const char *typed, size_t length, const char *name)
{
	size_t row[TEXT_MAX + 1];

	length = weft_min(length, TEXT_MAX);
	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced =
				diagonal + (toupper((unsigned char)typed[i - 1]) != *name);

			diagonal = row[i];
			row[i] = weft_min(replaced, weft_min(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* The length of the prefix with which a variable seems meant for us, or 0. */
static size_t prefix_length(const char *entry)
{
	static const char *const prefixes[] = { WEFT_PARAM_PREFIX, "FI_WEFT_", "FI_OFIWEFT_" };

	for (size_t i = 0; i < weft_count(prefixes); i++) {
		if (!strncasecmp(entry, prefixes[i], strlen(prefixes[i])))
			return strlen(prefixes[i]);
	}
	return 0;
}

const struct weft_param *weft_param_meant(const char *entry)
{
	size_t prefix = prefix_length(entry), length = strcspn(entry, "="), least = SIZE_MAX;
	const struct weft_param *nearest = NULL;
	char typed[TEXT_MAX];

	if (!prefix)
		return NULL;
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		if (!strncmp(entry, param->variable, length) && !param->variable[length])
			return NULL;
	}
	snprintf(typed, sizeof(typed), "%.*s", (int)(length - prefix), entry + prefix);
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		const char *name = param->variable + strlen(WEFT_PARAM_PREFIX);
		size_t distance = edit_distance(typed, strlen(typed), name);

		/* A name that is cut short or drawn out is nearer than its length says. */
		if (!strcasestr(name, typed) && !strcasestr(typed, name))
			distance += TEXT_MAX;
		if (distance < least) {
			least = distance;
			nearest = param;
		}
	}
	return nearest;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = (hash << 8 ^ hash >> 56 ^ (unsigned char)*text) * 0x100000001b3ULL;
	return hash;
}

bool weft_param_is_new_mistake(const char *variable, const char *text)
{
	enum {
		REMEMBERED = 64
	};
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static uint64_t told[REMEMBERED];
	static size_t count;
	uint64_t hash = hash_text(hash_text(1, variable), text);
	bool is_new = true;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < count && i < REMEMBERED; i++)
		is_new = is_new && told[i] != hash;
	if (is_new)
		told[count++ % REMEMBERED] = hash;
	pthread_mutex_unlock(&lock);
	return is_new;
}

void weft_params_define(void)
{
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		/* libfabric puts the prefix back. */
		fi_param_define(&weft_provider, param->variable + strlen(WEFT_PARAM_PREFIX),
				FI_PARAM_STRING, "%s. Accepts %s. (default: %s)", param->purpose,
				param->accepts, param->fallback);
	}
}

/* Reads one of libfabric's own switches. libfabric reports a bad value itself. */
static bool read_libfabric_switch(const char *variable)
{
	const char *text = getenv(variable);
	char trimmed[TEXT_MAX];
	uint64_t value;

	return text && weft_param_trim(text, trimmed, TEXT_MAX) &&
	       parse_word(trimmed, switch_words, &value) && value;
}

/* With only, just of the names that are nearest to that parameter's. */
static void warn_of_mistyped_names(const struct weft_param *only)
{
	for (char **entry = environ; entry && *entry; entry++) {
		const struct weft_param *meant = weft_param_meant(*entry);

		if (meant && (!only || meant == only) &&
		    weft_param_is_new_mistake(meant->variable, *entry))
			weft_log_always(FI_LOG_WARN, FI_LOG_CORE,
					"%.*s is no parameter, and is ignored; the nearest is %s\n",
					(int)weft_min(strcspn(*entry, "="), TEXT_MAX), *entry,
					meant->variable);
	}
}

static void read_variable(const struct weft_param *param, struct weft_params *params)
{
	const char *text = getenv(param->variable);

	weft_param_parse(param, param->fallback, params);
	if (weft_param_is_blank(text) || weft_param_parse(param, text, params))
		return;
	if (weft_param_is_new_mistake(param->variable, text))
		weft_log_always(FI_LOG_WARN, FI_LOG_CORE,
				"%s=\"%.64s\" is ignored: it accepts %s; using %s\n",
				param->variable, text, param->accepts, param->fallback);
}

bool weft_params_read_as_rxm(void)
{
	const struct weft_param *param = weft_param_table;
	struct weft_params params = { 0 };

	while (strcmp(param->variable, WEFT_PARAM_AS_RXM) != 0)
		param++;
	warn_of_mistyped_names(param);
	read_variable(param, &params);
	return params.as_rxm;
}

void weft_params_read(struct weft_params *params)
{
	warn_of_mistyped_names(NULL);
	params->av_remove_cleanup = read_libfabric_switch("FI_AV_REMOVE_CLEANUP");
	for (const struct weft_param *param = weft_param_table; param->variable; param++)
		read_variable(param, params);
}
