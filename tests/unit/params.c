/* The variables: their values and their mistakes. */
#include "config/params.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "diag/log.h"
#include "fakes.h"
#include "util/macros.h"
#include "util/os.h"

/* No program has imported the log, so every warning reaches the fake fi_log. */
_Atomic bool weft_log_is_imported;

int fi_log_enabled(const struct fi_provider *prov, enum fi_log_level level,
		   enum fi_log_subsys subsys)
{
	return false;
}

static void clear_variables(void)
{
	for (const struct weft_param *param = weft_param_table; param->variable; param++)
		unsetenv(param->variable);
}

TestSuite(params, .init = clear_variables);

static struct weft_params read_with(const char *variable, const char *text)
{
	struct weft_params params;

	memset(&params, 0x5a, sizeof(params));
	setenv(variable, text, 1);
	weft_params_read(&params);
	unsetenv(variable);
	return params;
}

Test(params, unset_or_empty_gives_the_defaults)
{
	struct weft_params params = read_with("FI_OFI_WEFT_LINGER", "");

	cr_expect_eq(params.eager_limit, WEFT_PARAM_AUTO);
	cr_expect_eq(params.unexpected_budget, 256 << 20);
	cr_expect_eq(params.unexpected_cap, 0);
	cr_expect_eq(params.core_cq_size, WEFT_PARAM_AUTO);
	cr_expect_eq(params.dial_timeout, 3 * WEFT_SECOND);
	cr_expect_eq(params.silence_timeout, 900 * WEFT_SECOND);
	cr_expect(!params.fail_receives);
	cr_expect_eq(params.linger, 10 * WEFT_SECOND);
	cr_expect_eq(params.receive_mode, WEFT_RECEIVE_AUTO);
	cr_expect(params.packing && params.zero_copy && !params.counters);
	cr_expect_eq(fakes.log_lines, 0);
}

struct example {
	const char *text;
	uint64_t value;
};

Test(params, sizes_take_units_in_either_case)
{
	static const struct example sizes[] = {
		{ "0", 0 },       { "4096", 4096 },   { "010", 10 },        { "64k", 65536 },
		{ "64K", 65536 }, { "1m", 1 << 20 },  { "1M", 1 << 20 },    { "1.5k", 1536 },
		{ "2KiB", 2048 }, { "3mb", 3 << 20 }, { "8G", 8ULL << 30 },
	};

	for (size_t i = 0; i < weft_count(sizes); i++)
		cr_expect_eq(read_with("FI_OFI_WEFT_UNEXPECTED_CAP", sizes[i].text).unexpected_cap,
			     sizes[i].value, "%s", sizes[i].text);
	cr_expect_eq(read_with("FI_OFI_WEFT_EAGER_LIMIT", "1M").eager_limit, 1 << 20);
	cr_expect_eq(read_with("FI_OFI_WEFT_EAGER_LIMIT", "Auto").eager_limit, WEFT_PARAM_AUTO);
	cr_expect_eq(fakes.log_lines, 0);
}

Test(params, times_are_seconds_unless_told)
{
	static const struct example times[] = {
		{ "0", 0 },
		{ "2", 2 * WEFT_SECOND },
		{ "0.25", 250 * WEFT_MS },
		{ ".5s", 500 * WEFT_MS },
		{ "250ms", 250 * WEFT_MS },
		{ "250MS", 250 * WEFT_MS },
		{ "2m", 120 * WEFT_SECOND },
		{ "1h", 3600 * WEFT_SECOND },
		{ "7us", 7 * WEFT_US },
		{ "0.0000000000001", 1 }, /* not 0, which would mean no limit */
	};

	for (size_t i = 0; i < weft_count(times); i++)
		cr_expect_eq(read_with("FI_OFI_WEFT_DIAL_TIMEOUT", times[i].text).dial_timeout,
			     times[i].value, "%s", times[i].text);
	cr_expect_eq(fakes.log_lines, 0);
}

Test(params, values_are_taken_as_people_type_them)
{
	static const struct example sizes[] = {
		{ "64 KB", 64 << 10 },   { " 64k ", 64 << 10 },    { "64k\n", 64 << 10 },
		{ "64k\r\n", 64 << 10 }, { "\"1 MiB\"", 1 << 20 }, { "'2Gi'", 2ULL << 30 },
		{ "100 bytes", 100 },    { "1T", 1ULL << 40 },     { "none", 0 },
	};
	static const struct example times[] = {
		{ "30sec", 30 * WEFT_SECOND },
		{ "5min", 300 * WEFT_SECOND },
		{ "5 Minutes\n", 300 * WEFT_SECOND },
		{ "\t10 ", 10 * WEFT_SECOND },
		{ "1m30s", 90 * WEFT_SECOND },
		{ "1 hr 5 min", 3900 * WEFT_SECOND },
		{ "2d", 48 * 3600 * WEFT_SECOND },
		{ "20 msec", 20 * WEFT_MS },
		{ "never", 0 },
		{ " \n", 3 * WEFT_SECOND },
	};

	for (size_t i = 0; i < weft_count(sizes); i++)
		cr_expect_eq(read_with("FI_OFI_WEFT_UNEXPECTED_CAP", sizes[i].text).unexpected_cap,
			     sizes[i].value, "%s", sizes[i].text);
	for (size_t i = 0; i < weft_count(times); i++)
		cr_expect_eq(read_with("FI_OFI_WEFT_DIAL_TIMEOUT", times[i].text).dial_timeout,
			     times[i].value, "%s", times[i].text);
	cr_expect(read_with("FI_OFI_WEFT_COUNTERS", "y").counters);
	cr_expect(read_with("FI_OFI_WEFT_COUNTERS", "Enabled\n").counters);
	cr_expect_not(read_with("FI_OFI_WEFT_PACKING", " N").packing);
	cr_expect_eq(read_with("FI_OFI_WEFT_RECEIVE_MODE", "link ").receive_mode,
		     WEFT_RECEIVE_LINK);
	cr_expect_eq(read_with("FI_OFI_WEFT_EAGER_LIMIT", "auto\n").eager_limit, WEFT_PARAM_AUTO);
	cr_expect_eq(fakes.log_lines, 0, "%s", fakes.last_line);
}

Test(params, a_mistyped_name_is_told_once_with_the_nearest)
{
	static const char *const pairs[][2] = {
		{ "FI_OFI_WEFT_EAGER_LIMT", "FI_OFI_WEFT_EAGER_LIMIT" },
		{ "FI_OFI_WEFT_SILENCE", "FI_OFI_WEFT_SILENCE_TIMEOUT" },
		{ "FI_OFI_WEFT_SLIENCE_TIMEOUT", "FI_OFI_WEFT_SILENCE_TIMEOUT" },
		{ "FI_OFI_WEFT_LINGER_TIMEOUT", "FI_OFI_WEFT_LINGER" },
		{ "FI_OFI_WEFT_ZEROCOPY", "FI_OFI_WEFT_ZERO_COPY" },
		{ "fi_ofi_weft_packing", "FI_OFI_WEFT_PACKING" },
		{ "FI_WEFT_COUNTERS", "FI_OFI_WEFT_COUNTERS" },
	};

	for (size_t i = 0; i < weft_count(pairs); i++) {
		read_with(pairs[i][0], "1");
		read_with(pairs[i][0], "1");
		cr_expect_eq(fakes.log_lines, i + 1);
		cr_expect(strstr(fakes.last_line, pairs[i][0]) &&
				  strstr(strstr(fakes.last_line, "nearest"), pairs[i][1]),
			  "%s", fakes.last_line);
	}
	read_with("FI_OFI_RXM_EAGER_LIMIT", "1");
	read_with("OFI_WEFT_ROOT", "/opt");
	cr_expect_eq(fakes.log_lines, weft_count(pairs));
}

Test(params, as_rxm_is_read_alone_and_warns_only_of_its_own_mistakes)
{
	setenv("FI_OFI_WEFT_LINGER", "soon", 1);
	setenv("FI_OFI_WEFT_PACKNG", "0", 1);
	cr_expect_not(weft_params_read_as_rxm());
	setenv(WEFT_PARAM_AS_RXM, " 'Yes'\n", 1);
	cr_expect(weft_params_read_as_rxm());
	setenv(WEFT_PARAM_AS_RXM, "off", 1);
	cr_expect_not(weft_params_read_as_rxm());
	cr_expect_eq(fakes.log_lines, 0, "%s", fakes.last_line);

	setenv(WEFT_PARAM_AS_RXM, "rxm", 1);
	cr_expect_not(weft_params_read_as_rxm());
	cr_expect(fakes.log_lines == 1 && strstr(fakes.last_line, "AS_RXM=\"rxm\" is ignored"));
	unsetenv(WEFT_PARAM_AS_RXM);
	setenv("FI_OFI_WEFT_RXM", "1", 1);
	cr_expect_not(weft_params_read_as_rxm());
	cr_expect(fakes.log_lines == 2 && strstr(fakes.last_line, "nearest is " WEFT_PARAM_AS_RXM));
}

Test(params, words)
{
	cr_expect_eq(read_with("FI_OFI_WEFT_RECEIVE_MODE", "link").receive_mode, WEFT_RECEIVE_LINK);
	cr_expect_eq(read_with("FI_OFI_WEFT_RECEIVE_MODE", "SHARED").receive_mode,
		     WEFT_RECEIVE_SHARED);
	cr_expect_not(read_with("FI_OFI_WEFT_PACKING", "0").packing);
	cr_expect_not(read_with("FI_OFI_WEFT_ZERO_COPY", "Off").zero_copy);
	cr_expect(read_with("FI_OFI_WEFT_COUNTERS", "yes").counters);
	cr_expect(read_with("FI_OFI_WEFT_FAIL_RECEIVES", "1").fail_receives);
	cr_expect(read_with("FI_AV_REMOVE_CLEANUP", "1").av_remove_cleanup);
	cr_expect_not(read_with("FI_AV_REMOVE_CLEANUP", "no").av_remove_cleanup);
	cr_expect_eq(fakes.log_lines, 0);
}

static void expect_refused(const struct weft_param *param, const char *text)
{
	struct weft_params defaults = read_with(param->variable, ""), params;
	size_t lines = fakes.log_lines;

	params = read_with(param->variable, text);
	cr_expect_arr_eq(&params, &defaults, sizeof(params), "%s=%s", param->variable, text);
	cr_expect_eq(fakes.log_lines, lines + 1, "%s=%s", param->variable, text);
	cr_expect(strstr(fakes.last_line, param->variable) &&
			  strstr(fakes.last_line, param->accepts),
		  "%s", fakes.last_line);
}

static const struct weft_param *find_param(const char *variable)
{
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		if (!strcmp(param->variable, variable))
			return param;
	}
	return NULL;
}

Test(params, a_bad_value_gets_a_warning_and_the_default)
{
	static const char *const nonsense[] = {
		"-1",
		"k",
		".",
		"1.2.3",
		"12q",
		"1e3",
		"0x10",
		"nan",
		"1 2",
		"1,5",
		"1 k b",
		"\"1",
		"1m 30",
		"%s%n",
		"18446744073709551616",
		"18446744073709551615",
		"99999999999999999m",
	};

	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		/* Only the host's interfaces show whether a name is bad: see tests/info/rails. */
		if (param->kind == WEFT_PARAM_NAMES)
			continue;
		for (size_t i = 0; i < weft_count(nonsense); i++)
			expect_refused(param, nonsense[i]);
	}
	expect_refused(find_param("FI_OFI_WEFT_EAGER_LIMIT"), "1048577");
	expect_refused(find_param("FI_OFI_WEFT_CORE_CQ_SIZE"), "63");
	expect_refused(find_param("FI_OFI_WEFT_UNEXPECTED_BUDGET"), "auto");
	expect_refused(find_param("FI_OFI_WEFT_LINGER"), "3k");
	/* Its 0 means no wait at all. */
	expect_refused(find_param("FI_OFI_WEFT_LINGER"), "unlimited");
	expect_refused(find_param("FI_OFI_WEFT_PACKING"), "2");
}

Test(params, each_mistake_is_told_once)
{
	for (int round = 0; round < 3; round++) {
		read_with("FI_OFI_WEFT_LINGER", "soon");
		read_with("FI_OFI_WEFT_LINGER", "later");
		read_with("FI_OFI_WEFT_DIAL_TIMEOUT", "soon");
	}
	cr_expect_eq(fakes.log_lines, 3);
}

Test(params, all_are_defined_with_defaults_that_parse)
{
	struct weft_params params;
	size_t count = 0;

	weft_params_define();
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		cr_expect_str_eq(fakes.defined[count], param->variable + strlen(WEFT_PARAM_PREFIX));
		cr_expect(weft_param_parse(param, param->fallback, &params), "%s", param->variable);
		count++;
	}
	cr_expect_eq(fakes.definitions, count);
}
