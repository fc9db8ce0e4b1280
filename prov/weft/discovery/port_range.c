#include "discovery/port_range.h"

#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

/* As libfabric reads an integer: a leading 0 means octal, and what is no number means 0. */
static int weft_port_range_bound(const char *variable, bool *is_given)
{
	const char *text = getenv(variable);

	if (!text || !*text)
		return 0;
	*is_given = true;
	return (int)strtol(text, NULL, 0);
}

struct weft_port_range weft_port_range_read(const char *core)
{
	bool is_net = !strcasecmp(core, "net");
	struct weft_port_range range = {
		.low_variable = is_net ? "FI_NET_PORT_LOW_RANGE" : "FI_TCP_PORT_LOW_RANGE",
		.high_variable = is_net ? "FI_NET_PORT_HIGH_RANGE" : "FI_TCP_PORT_HIGH_RANGE",
	};

	if (!strcasecmp(core, "verbs"))
		return range;
	range.low = weft_port_range_bound(range.low_variable, &range.is_given);
	range.high = weft_port_range_bound(range.high_variable, &range.is_given);
	if (range.high > UINT16_MAX)
		range.high = UINT16_MAX;
	range.is_in_force = range.low >= 0 && range.high > 0 && range.low <= range.high;
	return range;
}
