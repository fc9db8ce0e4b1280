#include "transport/core/refusals.h"

#include <errno.h>

#include "transport/events.h"

void weft_refusals_expect(struct weft_core_link *link)
{
	link->unanswered = true;
	weft_link_core(link)->unanswered++;
}

void weft_refusals_rule_out(struct weft_core_link *link)
{
	weft_link_core(link)->unanswered -= link->unanswered;
	link->unanswered = false;
}

void weft_refusals_forget(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);

	if (link->unanswered && core->cm.refusals)
		core->cm.refusals--;
	weft_refusals_rule_out(link);
}

void weft_refusals_attribute(struct weft_core *core)
{
	if (!core->cm.refusals || core->cm.refusals < core->unanswered)
		return;
	core->cm.refusals = 0;
	weft_core_each_link (link, core) {
		if (!link->unanswered)
			continue;
		weft_refusals_rule_out(link);
		link->refused = true;
	}
	/* A second pass, because an owner may dial again at once. */
	weft_core_each_link (link, core) {
		if (!link->refused)
			continue;
		link->refused = false;
		weft_on_not_connected(&link->base,
				      weft_core_cause(core, ECONNREFUSED, FI_WEFT_BROKEN), NULL, 0);
	}
}
