#include "selection.h"

#include <string.h>
#include <strings.h>

#include <rdma/fabric.h>

#include "findings.h"
#include "plugin.h"
#include "text.h"

static const char *const cores[] = { "verbs", "tcp", "net", NULL };

static const char *selection(void)
{
	return text_variable("FI_PROVIDER");
}

static bool is_exclusion(void)
{
	return selection() && *selection() == '^';
}

static bool lists(const char *name)
{
	char *rest = text_format("%s", selection() + is_exclusion()), *entry;

	while ((entry = strsep(&rest, ","))) {
		if (!strcasecmp(entry, name))
			return true;
	}
	return false;
}

/* The plug-in over a core, as in "tcp;ofi_weft". */
static const char *layered(const char *core)
{
	return text_format("%s;%s", core, plugin_name());
}

static bool lists_layer(const char *core)
{
	return lists(core) || lists(layered(core));
}

bool selection_demands(const char *core)
{
	return selection() && !is_exclusion() && lists_layer(core);
}

bool selection_admits(const char *core)
{
	if (is_exclusion())
		return !lists(plugin_name()) && !lists_layer(core);
	return !selection() || lists_layer(core);
}

/* Such as "tcp;ofi_rxm", or "tcp;ofi_weft" while the plug-in answers as ofi_rxm. */
static bool names_another_layer(void)
{
	for (const char *const *core = cores; *core; core++) {
		if (strcasestr(selection(), text_format("%s;", *core)))
			return true;
	}
	return false;
}

static void explain_hidden(const char *remedy)
{
	if (is_exclusion() || names_another_layer())
		findings_add(
			SEVERITY_ERROR, "provider-excluded",
			text_format("FI_PROVIDER=%s leaves ofi_weft out", text_quote(selection())),
			remedy);
	else
		findings_add(SEVERITY_ERROR, "provider-names-no-core",
			     text_format("FI_PROVIDER=%s names no core for ofi_weft to run on: "
					 "verbs, tcp or net",
					 text_quote(selection())),
			     remedy);
}

/* Whether a program that takes the first reliable-datagram offer gets ours. */
static bool comes_first(void)
{
	struct fi_info *hints = fi_allocinfo(), *offers = NULL;
	bool first = false;

	if (!hints)
		return false;
	hints->ep_attr->type = FI_EP_RDM;
	if (!fi_getinfo(fi_version(), NULL, NULL, 0, hints, &offers))
		first = strstr(offers->fabric_attr->prov_name, plugin_name()) != NULL;
	fi_freeinfo(offers);
	fi_freeinfo(hints);
	return first;
}

void selection_explain(const char *best_core)
{
	const char *remedy =
		text_format("export FI_PROVIDER='%s'", layered(best_core ? best_core : "tcp"));
	bool admits_any = false;

	for (const char *const *core = cores; *core; core++) {
		admits_any |= selection_admits(*core);
		/* Without a usable device verbs does not even register, so devices.c tells why. */
		if (selection_demands(*core) && strcmp(*core, "verbs") != 0 &&
		    !provider_is_known(*core, NULL))
			findings_add(best_core ? SEVERITY_WARNING : SEVERITY_ERROR, "core-missing",
				     text_format("this libfabric has no %s provider", *core),
				     text_format("use a libfabric that has, or %s", remedy));
	}
	if (!admits_any)
		explain_hidden(remedy);
	else if (best_core && selection() && !is_exclusion() && lists(plugin_name()) &&
		 !lists(layered(best_core)))
		findings_add(
			SEVERITY_WARNING, "provider-comma",
			text_format("FI_PROVIDER=%s lists separate providers, so programs will "
				    "take another; a semicolon puts ofi_weft on a core",
				    text_quote(selection())),
			remedy);
	else if (best_core && !comes_first())
		findings_add(SEVERITY_NOTE, "not-selected",
			     "libfabric lists other providers first, so programs will take those",
			     remedy);
}
