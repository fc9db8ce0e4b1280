#include "gpus.h"

#include <stdbool.h>

#include "discovery/discover.h"
#include "offers.h"
#include "report.h"

void gpus_report(const struct fi_info *offer)
{
	struct fi_info *offers = offers_find(FI_HMEM), *cards = NULL;

	report_section("device_memory", "Device memory (FI_HMEM)", REPORT_RECORD);
	report_flag("offered", offers);
	report_flag("peer_to_peer",
		    offers && !weft_discover(NULL, NULL, FI_HMEM, offer, false, &cards));
	fi_freeinfo(cards);
	fi_freeinfo(offers);
}
