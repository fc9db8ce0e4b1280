#include "offers.h"

#include <net/if.h>
#include <netdb.h>
#include <string.h>

#include "findings.h"
#include "plugin.h"
#include "report.h"
#include "selection.h"
#include "text.h"

struct fi_info *offers_find(void)
{
	struct fi_info *hints = fi_allocinfo(), *offers = NULL;

	if (!hints)
		return NULL;
	hints->caps = FI_MSG | FI_TAGGED;
	hints->ep_attr->type = FI_EP_RDM;
	hints->fabric_attr->prov_name = strdup(PROVIDER_NAME);
	if (!hints->fabric_attr->prov_name ||
	    fi_getinfo(fi_version(), NULL, NULL, 0, hints, &offers))
		offers = NULL;
	fi_freeinfo(hints);
	return offers;
}

const char *offer_core(const struct fi_info *offer)
{
	const char *name = offer->fabric_attr->prov_name;

	return text_format("%.*s", (int)strcspn(name, ";"), name);
}

static const char *offer_address(const struct fi_info *offer)
{
	char host[NI_MAXHOST];

	if (getnameinfo(offer->src_addr, (socklen_t)offer->src_addrlen, host, sizeof(host), NULL, 0,
			NI_NUMERICHOST))
		return "";
	return text_format("%s", host);
}

bool offers_include(const struct fi_info *offers, const char *core, const char *domain)
{
	for (; offers; offers = offers->next) {
		if (!strcmp(offer_core(offers), core) &&
		    (!domain || !strcmp(offers->domain_attr->name, domain)))
			return true;
	}
	return false;
}

static bool reach_other_hosts(const struct fi_info *offers)
{
	for (; offers; offers = offers->next) {
		const char *address = offer_address(offers);

		if (strncmp(address, "127.", strlen("127.")) != 0 && strcmp(address, "::1") != 0)
			return true;
	}
	return false;
}

/* Without a word, a socket core that misses its interface offers others (1.17) or none (2.6). */
static void explain_interface(const struct fi_info *offers, const char *core, const char *variable)
{
	const char *interface = text_variable(variable);

	if (!interface || !selection_admits(core) || !provider_is_known(core, NULL) ||
	    offers_include(offers, core, interface))
		return;
	findings_add(offers ? SEVERITY_WARNING : SEVERITY_ERROR, "interface-unusable",
		     text_format("%s=%s names %s", variable, text_quote(interface),
				 if_nametoindex(interface)
					 ? "an interface that is down or has no address"
					 : "no interface of this host"),
		     "choose one that `ip -brief address` shows as up, with an address");
}

void offers_explain(const struct fi_info *offers)
{
	explain_interface(offers, "tcp", "FI_TCP_IFACE");
	explain_interface(offers, "net", "FI_NET_IFACE");
	if (offers && !reach_other_hosts(offers))
		findings_add(SEVERITY_NOTE, "loopback-only",
			     "only loopback is offered, which reaches no other host",
			     "for a job on several hosts, bring a network interface up, and unset "
			     "FI_TCP_IFACE or name that interface in it");
}

void offers_report(const struct fi_info *offers)
{
	report_section("offers", "Offered on", REPORT_TABLE);
	for (; offers; offers = offers->next) {
		report_text("provider", offers->fabric_attr->prov_name);
		report_text("domain", offers->domain_attr->name);
		report_text("fabric", offers->fabric_attr->name);
		report_text("address", offer_address(offers));
	}
}
