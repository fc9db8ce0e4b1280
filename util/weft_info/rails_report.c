#include "rails_report.h"

#include "discovery/rails.h"
#include "findings.h"
#include "offers.h"
#include "ports.h"
#include "report.h"
#include "text.h"

static struct omission {
	struct omission *next;
	const char *name, *reason;
} * omissions, **next_omission = &omissions;

static bool found_mistake;

static void take_remark(const struct weft_rail_remark *remark)
{
	struct omission *omission;

	if (remark->verdict == WEFT_RAIL_MISTAKE) {
		found_mistake = true;
		findings_add(SEVERITY_ERROR, "rail-mistaken",
			     text_format("%s: \"%s\" %s", remark->variable, remark->name,
					 remark->reason),
			     text_format("%s", remark->advice));
		return;
	}
	if (remark->verdict == WEFT_RAIL_UNUSABLE)
		findings_add(SEVERITY_WARNING, "rail-unusable",
			     text_format("%s: rail %s %s, and is left out", remark->variable,
					 remark->name, remark->reason),
			     text_format("%s", remark->advice));
	omission = lasting_memory(sizeof(*omission));
	omission->name = text_format("%s", remark->name);
	omission->reason = text_format("%s", remark->reason);
	*next_omission = omission;
	next_omission = &omission->next;
}

static void rail_report(const char *name, const struct fi_info *info, bool standby)
{
	report_text("name", text_format("%s", name));
	report_text("core", offer_core(info));
	report_text("address", offer_address(info));
	report_flag("standby", standby);
	ports_note_core(offer_core(info));
}

size_t rails_report(const struct fi_info *offer)
{
	struct weft_rail_list list;
	int ret = weft_rails_choose_observed(&list, offer, take_remark);
	size_t count = 1 + list.count;

	report_section("rails", "Rails", REPORT_TABLE);
	rail_report(offer->domain_attr->name, offer, false);
	for (size_t i = 0; i < list.count; i++)
		rail_report(list.rails[i].name, list.rails[i].info, list.rails[i].standby);
	weft_rails_free(&list);

	if (omissions)
		report_section("rails_left_out", "Left out of the rails", REPORT_TABLE);
	for (const struct omission *omission = omissions; omission; omission = omission->next) {
		report_text("name", omission->name);
		report_text("reason", omission->reason);
	}
	/* Any other error, such as a lack of descriptors, is for the trial to meet and explain. */
	return ret && found_mistake ? 0 : count;
}
