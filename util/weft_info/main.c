/* weft_info: what ofi_weft can use on this host, and why not. See weft_info(1). */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "devices.h"
#include "estimate.h"
#include "findings.h"
#include "gpus.h"
#include "launch.h"
#include "local.h"
#include "offers.h"
#include "plugin.h"
#include "ports.h"
#include "rails_report.h"
#include "report.h"
#include "selection.h"
#include "settings.h"
#include "siblings.h"

#define DEFAULT_PEERS 64
#define MOST_PEERS 1000000
#define EXIT_USAGE 2

static const char usage[] =
	"usage: weft_info [--peers N] [--json]\n"
	"Shows what ofi_weft can use on this host and, if nothing, why and what to do.\n"
	"  -n, --peers N  estimate memory and descriptors for N peers (default 64)\n"
	"  -j, --json     print one JSON object\n"
	"  -V, --version\n"
	"  -h, --help\n"
	"The status is 0 if the provider works, and 1 if it does not.\n";

struct options {
	uint64_t peers;
	bool json;
};

static uint64_t parse_peers(const char *text)
{
	char *end;
	uint64_t peers = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || !peers || peers > MOST_PEERS)
		errx(EXIT_USAGE, "--peers takes a number from 1 to %d, not \"%s\"", MOST_PEERS,
		     text);
	return peers;
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "peers", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .peers = DEFAULT_PEERS };

	for (int letter; (letter = getopt_long(argc, argv, "n:jVh", known, NULL)) != -1;) {
		switch (letter) {
		case 'n':
			options.peers = parse_peers(optarg);
			break;
		case 'j':
			options.json = true;
			break;
		case 'V':
			puts("weft_info " WEFT_VERSION);
			exit(EXIT_SUCCESS);
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "try --help");
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "\"%s\" is no option; try --help", argv[optind]);
	return options;
}

/* The first offer is the one that programs take. */
static void describe_use(struct fi_info *offer, const struct weft_params *params, uint64_t peers)
{
	struct weft_traits traits;
	struct trial trial;
	uint32_t version;
	size_t rails;

	if (!provider_is_known(offer_core(offer), &version) ||
	    !weft_traits_find(offer_core(offer), version, &traits))
		return;
	rails = rails_report(offer);
	if (!settings_check_key() || !rails)
		return;
	ports_report();
	protocols_report(params, &traits);
	trial = trial_run(offer);
	if (!trial.failure)
		local_report(params);
	estimate_report(params, &traits, &trial, peers, rails);
	gpus_report(offer);
	launch_report(offer_core(offer));
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct fi_info *offers;
	struct weft_params params;
	bool loaded;

	siblings_start();
	offers = offers_find(0);
	report_open(options.json);
	loaded = plugin_report();
	selection_explain(offers ? offer_core(offers) : NULL);
	offers_report(offers);
	if (loaded)
		offers_explain(offers);
	devices_report(offers, loaded && selection_admits("verbs"));
	settings_report(&params);
	if (offers)
		describe_use(offers, &params, options.peers);
	else if (!findings_have_error())
		findings_add(SEVERITY_ERROR, "no-interface", "no core offers an interface",
			     "bring one up and give it an address; "
			     "FI_LOG_LEVEL=info weft_info gives each core's reason");
	siblings_stop();
	findings_report();
	report_close();

	fi_freeinfo(offers);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the report");
	return findings_have_error() ? EXIT_FAILURE : EXIT_SUCCESS;
}
