#include "discovery/verbs_filter.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "config/as_rxm.h"
#include "config/rail_names.h"
#include "discovery/interface.h"

/*
 * A variable is hidden by moving its pointer in environ past "FI_". Unlike unsetenv and setenv,
 * that one store moves no other entry, so another thread's getenv stays safe.
 */
#define HIDDEN_BYTES strlen("FI_")

/* The entries of the environment that were hidden, or NULL. */
static char *interface_entry, *device_entry;

static char *hide(const char *start)
{
	for (char **entry = environ; entry && *entry; entry++) {
		char *whole = *entry;

		if (!strncmp(whole, start, strlen(start))) {
			*entry = whole + HIDDEN_BYTES;
			return whole;
		}
	}
	return NULL;
}

void weft_verbs_filter_hide(void)
{
	const char *provider = getenv("FI_PROVIDER");
	const char *only_us =
		weft_answers_as_rxm() ? "verbs;" WEFT_RXM_NAME : "verbs;" WEFT_OWN_NAME;

	if (interface_entry || device_entry || !provider || strcasecmp(provider, only_us) != 0 ||
	    !weft_rails_are_named())
		return;
	interface_entry = hide("FI_VERBS_IFACE=");
	device_entry = hide("FI_VERBS_DEVICE_NAME=");
}

static void reveal(char *whole)
{
	for (char **entry = environ; whole && entry && *entry; entry++) {
		if (*entry == whole + HIDDEN_BYTES)
			*entry = whole;
	}
}

static void reveal_both(void)
{
	reveal(interface_entry);
	reveal(device_entry);
}

void weft_verbs_filter_restore(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, reveal_both);
}

/*
 * As in verbs, the value is a comma list of prefixes, but an interface's full name means only it.
 */
static bool admits(const char *entry, const char *name)
{
	const char *word = entry ? strchr(entry, '=') : NULL;

	if (!word)
		return true;
	for (; word; word = strchr(word, ',')) {
		char wanted[WEFT_RAIL_NAME];

		word++;
		snprintf(wanted, sizeof(wanted), "%.*s", (int)strcspn(word, ","), word);
		if (entry == interface_entry && if_nametoindex(wanted)
			    ? !strcmp(name, wanted)
			    : !strncasecmp(name, wanted, strlen(wanted)))
			return true;
	}
	return false;
}

int weft_verbs_filter_apply(struct fi_info **offers)
{
	struct weft_interface *interfaces;

	if (!interface_entry && !device_entry)
		return 0;
	interfaces = weft_interfaces_of(*offers);
	if (!interfaces)
		return -FI_ENOMEM;
	for (const struct weft_interface *interface = interfaces; *offers; interface++) {
		struct fi_info *offer = *offers;

		if (strcmp(offer->fabric_attr->prov_name, "verbs") != 0 ||
		    (admits(interface_entry, interface->name) &&
		     admits(device_entry, offer->domain_attr->name))) {
			offers = &offer->next;
			continue;
		}
		*offers = offer->next;
		offer->next = NULL;
		fi_freeinfo(offer);
	}
	free(interfaces);
	return 0;
}
