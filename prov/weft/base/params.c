/* The table of variables, and the parsers of their values. */
#include "base/params.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/limits.h"
#include "base/log.h"
#include "util/os.h"

#define AUTO "auto"
/* Large enough to mean "no limit", small enough that sums of them cannot overflow. */
#define SIZE_LIMIT (SIZE_MAX / 4)
#define TIME_LIMIT (WEFT_SECOND * 3600 * 24 * 365)

#define ANY_SIZE "a size such as 4096, 64k or 256M"
#define ANY_TIME "a time such as 250ms, 3s or 2m, of at most a year"
#define ON_OR_OFF "1 or 0 (also yes or no, on or off, true or false)"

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
		.purpose = "Entries in a domain's verbs completion queue",
	},
	{
		PARAM("DIAL_TIMEOUT", TIME, dial_timeout, "3s"),
		.accepts = ANY_TIME,
		.purpose = "How long refused connections are retried; 0 is no limit",
	},
	{
		PARAM("SILENCE_TIMEOUT", TIME, silence_timeout, "15m"),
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
		PARAM("COUNTERS", SWITCH, counters, "0"),
		.accepts = ON_OR_OFF,
		.purpose = "Whether an endpoint logs a summary of its counters when it closes",
	},
	{ 0 },
};

/* A word and what it stands for. A list of them ends with a null word. */
struct meaning {
	const char *word;
	uint64_t value;
};

static const struct meaning size_units[] = {
	{ "", 1 },          { "b", 1 },        { "k", 1 << 10 },   { "kb", 1 << 10 },
	{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
	{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { 0 },
};

static const struct meaning time_units[] = {
	{ "", WEFT_SECOND },
	{ "us", WEFT_US },
	{ "ms", WEFT_MS },
	{ "s", WEFT_SECOND },
	{ "m", 60 * WEFT_SECOND },
	{ "h", 3600 * WEFT_SECOND },
	{ 0 },
};

static const struct meaning switch_words[] = {
	{ "1", true },    { "yes", true },    { "on", true },
	{ "true", true }, { "0", false },     { "no", false },
	{ "off", false }, { "false", false }, { 0 },
};

static const struct meaning receive_modes[] = {
	{ AUTO, WEFT_RECEIVE_AUTO },
	{ "shared", WEFT_RECEIVE_SHARED },
	{ "link", WEFT_RECEIVE_LINK },
	{ 0 },
};

static bool parse_word(const char *text, const struct meaning *meanings, uint64_t *value)
{
	for (; meanings->word; meanings++) {
		if (!strcasecmp(text, meanings->word)) {
			*value = meanings->value;
			return true;
		}
	}
	return false;
}

/*
 * A decimal number and a unit. strtod would follow the application's locale, and take signs,
 * exponents and "nan". Fractions round up, so that a tiny time never becomes 0, "no limit".
 */
static bool parse_quantity(const char *text, const struct meaning *units, uint64_t *value)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool fraction = false, any = false;
	uint64_t unit;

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
	if (!any || !parse_word(text, units, &unit))
		return false;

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
	return parse_quantity(text, size_units, value) && *value >= param->min &&
	       *value <= param->max;
}

bool weft_param_parse(const struct weft_param *param, const char *text, struct weft_params *params)
{
	void *member = (char *)params + param->offset;
	uint64_t value;

	switch (param->kind) {
	case WEFT_PARAM_SIZE:
		if (!parse_size(param, text, &value))
			return false;
		*(size_t *)member = value;
		break;
	case WEFT_PARAM_TIME:
		if (!parse_quantity(text, time_units, &value) || value > TIME_LIMIT)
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
	}
	return true;
}

/* Every domain reads the variables anew, but a mistake is worth one line only. */
static bool is_new_mistake(const struct weft_param *param, const char *text)
{
	enum {
		REMEMBERED = 64
	};
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static uint64_t told[REMEMBERED];
	static size_t count;
	uint64_t hash = param->offset + 1;
	bool is_new = true;

	for (; *text; text++)
		hash = (hash << 8 ^ hash >> 56 ^ (unsigned char)*text) * 0x100000001b3ULL;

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

/* One of libfabric's own switches. libfabric reports a bad value itself. */
static bool read_libfabric_switch(const char *variable)
{
	const char *text = getenv(variable);
	uint64_t value;

	return text && parse_word(text, switch_words, &value) && value;
}

void weft_params_read(struct weft_params *params)
{
	params->av_remove_cleanup = read_libfabric_switch("FI_AV_REMOVE_CLEANUP");
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		const char *text = getenv(param->variable);

		weft_param_parse(param, param->fallback, params);
		if (!text || !*text || weft_param_parse(param, text, params))
			continue;
		if (is_new_mistake(param, text))
			weft_tell(FI_LOG_WARN, FI_LOG_CORE,
				  "%s=\"%.64s\" is ignored: it accepts %s; using %s\n",
				  param->variable, text, param->accepts, param->fallback);
	}
}
