#include "settings.h"

#include <string.h>
#include <unistd.h>

#include "config/key_file.h"
#include "config/limits.h"
#include "diag/log.h"
#include "findings.h"
#include "report.h"
#include "text.h"

#define RXM_PREFIX "FI_OFI_RXM_"

/* The provider's modules that are linked here log in this name, with FI_LOG_LEVEL=info. */
struct fi_provider weft_provider = { .name = "weft_info" };
_Atomic bool weft_log_is_imported;

static void explain_strays(void)
{
	for (char **entry = environ; *entry; entry++) {
		const char *variable = text_format("%.*s", (int)strcspn(*entry, "="), *entry);
		const struct weft_param *meant = weft_param_meant(variable);

		if (meant)
			findings_add(SEVERITY_WARNING, "unknown-variable",
				     text_format("%s is no parameter, and is ignored", variable),
				     text_format("the nearest is %s", meant->variable));
		else if (!strncmp(variable, RXM_PREFIX, strlen(RXM_PREFIX)))
			findings_add(SEVERITY_NOTE, "rxm-variable",
				     text_format("%s has no effect on ofi_weft", variable),
				     "fi_weft(7) maps ofi_rxm's variables to ours");
	}
}

void settings_report(struct weft_params *params)
{
	report_section("settings", "Settings in force", REPORT_TABLE);
	for (const struct weft_param *param = weft_param_table; param->variable; param++) {
		const char *value = text_variable(param->variable);

		weft_param_parse(param, param->fallback, params);
		if (weft_param_is_blank(value))
			value = NULL;
		if (value && !weft_param_parse(param, value, params)) {
			findings_add(
				SEVERITY_WARNING, "bad-value",
				text_format("%s=%s is ignored", param->variable, text_quote(value)),
				text_format("give it %s", param->accepts));
			value = NULL;
		}
		report_text("variable", param->variable);
		report_text("value", value ? value : param->fallback);
		report_text("source", value ? "environment" : "default");
	}
	explain_strays();
}

bool settings_check_key(void)
{
	const char *path = text_variable(WEFT_PARAM_KEY_FILE);
	char flaw[WEFT_KEY_FLAW_SIZE];
	struct weft_key key;
	int ret = weft_key_load(&key, path, flaw);

	weft_key_erase(&key);
	if (ret)
		findings_add(SEVERITY_ERROR, "key-file-unusable",
			     text_format("%s=%s is no key: %s", WEFT_PARAM_KEY_FILE,
					 text_quote(path), flaw),
			     "(umask 077; head -c 32 /dev/urandom >NEW-FILE), and give every "
			     "process of the job that file");
	return !ret;
}

static void protocol_report(const char *calls, uint64_t most, const char *name, const char *manner)
{
	report_text("calls", calls);
	report_size("up_to", most);
	report_text("protocol", name);
	report_text("manner", manner);
}

void protocols_report(const struct weft_params *params, const struct weft_traits *traits)
{
	const char *eager = params->packing ? "copied; those sent back to back share a packet"
					    : "copied, each in a packet of its own";
	size_t limit = weft_traits_eager_limit(traits, params);

	report_section("protocols", text_format("Protocols over %s", traits->name), REPORT_TABLE);
	protocol_report("inject", WEFT_INJECT_SIZE, "eager", eager);
	protocol_report("send", limit, "eager", eager);
	protocol_report("send", REPORT_UNLIMITED, "rendezvous",
			params->zero_copy ? text_format("read by the receiver, up to %s at a time",
							text_size(traits->read_chunk))
					  : "copied in packets, once matched");
}
