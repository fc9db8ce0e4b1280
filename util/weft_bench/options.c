#include "options.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <rdma/fabric.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

#define BARE_SUFFIX "/msg"
#define ALL_SIZES "1,4,16,64,256,1k,4k,8k,16k,32k,64k,128k,256k,512k,1M,4M,16M"

static const char usage[] =
	"Usage: weft_bench [OPTION]...                  two processes on this host\n"
	"       weft_bench --server ADDRESS             on one host, and then\n"
	"       weft_bench --client ADDRESS [OPTION]... on the other\n"
	"Compares libfabric providers, taking turns, and prints medians and ratios.\n\n"
	"  -c, --core NAME       compare the usual rivals over this core (tcp), with\n"
	"                        ofi_weft's shared memory off\n"
	"  -p, --providers LIST  compare these: 'tcp;ofi_weft', 'tcp' (its own RDM endpoint),\n"
	"                        'tcp/msg' (bare), 'tcp;ofi_weft+VARIABLE=VALUE', 'shm',\n"
	"                        'hardware' (a cache line's ping-pong, and memcpy)\n"
	"  -t, --tests LIST      run these tests, or 'all'\n"
	"  -s, --sizes LIST      message sizes (8,4k,16k,64k,1M), or 'all' for 1 B to 16 MiB\n"
	"  -d, --depths LIST     queue depths (64,16384; 16384 for backlog)\n"
	"  -n, --peers LIST      peer counts (32 for memory; 10,100,1000 for scale; 256 for idle)\n"
	"  -r, --rounds COUNT    turns for each provider (3)\n"
	"  -T, --time MS         time for one figure in one round (100)\n"
	"  -D, --deadline MS     time without a completion that counts as a stall (3000)\n"
	"  -Q, --quick           a short comparison, in a few seconds\n"
	"  -a, --address ADDRESS bind the endpoints here (127.0.0.1, or the control address)\n"
	"  -P, --port PORT       control port of the server (47600; 0 lets a server choose)\n"
	"  -C, --cpus A,B        processors of the measuring and the serving process\n"
	"      --csv FILE        also write the figures as CSV; '-' prints it and no table\n"
	"      --svg FILE        also draw them\n"
	"  -q, --quiet           show no progress\n"
	"  -h, --help, -V, --version\n\nTests:\n";

enum {
	OPTION_SERVER = 256,
	OPTION_CLIENT,
	OPTION_CSV,
	OPTION_SVG
};

static const struct option long_options[] = {
	{ "core", required_argument, NULL, 'c' },
	{ "providers", required_argument, NULL, 'p' },
	{ "tests", required_argument, NULL, 't' },
	{ "sizes", required_argument, NULL, 's' },
	{ "depths", required_argument, NULL, 'd' },
	{ "peers", required_argument, NULL, 'n' },
	{ "rounds", required_argument, NULL, 'r' },
	{ "time", required_argument, NULL, 'T' },
	{ "deadline", required_argument, NULL, 'D' },
	{ "quick", no_argument, NULL, 'Q' },
	{ "address", required_argument, NULL, 'a' },
	{ "port", required_argument, NULL, 'P' },
	{ "cpus", required_argument, NULL, 'C' },
	{ "server", required_argument, NULL, OPTION_SERVER },
	{ "client", required_argument, NULL, OPTION_CLIENT },
	{ "csv", required_argument, NULL, OPTION_CSV },
	{ "svg", required_argument, NULL, OPTION_SVG },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

/* Choices whose defaults depend on other options. */
struct deferred {
	const char *core;
	bool quick, tests_given;
};

static _Noreturn void print_help(void)
{
	fputs(usage, stdout);
	for (size_t i = 0; i < TEST_COUNT; i++)
		printf("  %-12s %s\n", tests[i].name, tests[i].summary);
	exit(EXIT_SUCCESS);
}

/* Takes k, M and G, in either case, as powers of 1024. */
static uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
	static const char suffixes[] = "kmg";
	char *end;
	uint64_t value = strtoull(text, &end, 10);
	const char *suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;

	if (suffix && value <= most) {
		value <<= 10 * (suffix - suffixes + 1);
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || value < least || value > most)
		errx(EXIT_USAGE,
		     "--%s takes whole numbers from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
		     least, most, text);
	return value;
}

/* Copies the next item of a comma-separated list into item; *list is NULL after the last. */
static bool next_item(const char **list, char *item)
{
	size_t length;

	if (!*list)
		return false;
	length = strcspn(*list, ",");
	if (length >= TEXT_SIZE)
		errx(EXIT_USAGE, "'%.20s...' is too long", *list);
	memcpy(item, *list, length);
	item[length] = '\0';
	*list = (*list)[length] ? *list + length + 1 : NULL;
	return true;
}

/* Keeps the steps ascending and distinct. */
static void add_step(struct steps *steps, uint64_t step)
{
	size_t place = 0;

	while (place < steps->count && steps->at[place] < step)
		place++;
	if (place < steps->count && steps->at[place] == step)
		return;
	memmove(&steps->at[place + 1], &steps->at[place], (steps->count - place) * sizeof(step));
	steps->at[place] = step;
	steps->count++;
}

static void parse_steps(struct options *options, enum axis_id axis, const char *option,
			const char *list)
{
	struct steps *steps = &options->steps[axis];
	char item[TEXT_SIZE];

	steps->count = 0;
	while (next_item(&list, item)) {
		if (steps->count == MAX_STEPS)
			errx(EXIT_USAGE, "--%s takes at most %d values", option, MAX_STEPS);
		add_step(steps, parse_number(option, item, axes[axis].least, axes[axis].most));
	}
}

static void parse_tests(struct options *options, const char *list)
{
	char item[TEXT_SIZE];

	while (next_item(&list, item)) {
		const struct test *test = test_find(item);

		if (test)
			options->chosen[test - tests] = true;
		else if (!strcmp(item, "all"))
			memset(options->chosen, true, sizeof(options->chosen));
		else
			errx(EXIT_USAGE, "there is no test '%s'; --help lists them", item);
	}
}

/* The settings stay in the provider's buffer, behind its name. */
static struct rival *add_rival(struct options *options, const char *name, const char *suffix)
{
	struct rival *rival = &options->rivals[options->rival_count];
	char *rest, *slash;

	if (options->rival_count++ == MAX_RIVALS)
		errx(EXIT_USAGE, "--providers takes at most %d", MAX_RIVALS);
	snprintf(rival->label, TEXT_SIZE, "%s%s", name, suffix);
	rest = memcpy(rival->provider, rival->label, TEXT_SIZE);
	strsep(&rest, "+");
	while (rest) {
		char *setting = strsep(&rest, "+");

		if (rival->setting_count == MAX_SETTINGS || *setting == '=' ||
		    !strchr(setting, '='))
			errx(EXIT_USAGE, "'%s': up to %d of +VARIABLE=VALUE may follow a provider",
			     rival->label, MAX_SETTINGS);
		rival->settings[rival->setting_count++] = setting;
	}
	slash = strchr(rival->provider, '/');
	rival->bare = slash && !strcmp(slash, BARE_SUFFIX);
	if (rival->bare)
		*slash = '\0';
	if (!*rival->provider || strchr(rival->provider, '/'))
		errx(EXIT_USAGE, "'%s' is no provider: write 'tcp;ofi_weft', 'tcp' or 'tcp/msg'",
		     rival->label);
	return rival;
}

static void parse_rivals(struct options *options, const char *list)
{
	char item[TEXT_SIZE];

	while (next_item(&list, item))
		add_rival(options, item, "");
}

static void parse_cpus(struct options *options, const char *list)
{
	char item[TEXT_SIZE];

	for (int i = 0; i < 2; i++) {
		if (!next_item(&list, item) || (i == 1 && list))
			errx(EXIT_USAGE, "--cpus takes two processor numbers, such as 2,3");
		options->cpus[i] = (int)parse_number("cpus", item, 0, CPU_SETSIZE - 1);
	}
}

static void parse_option(struct options *options, struct deferred *deferred, int option)
{
	switch (option) {
	case 'c':
		deferred->core = optarg;
		break;
	case 'p':
		parse_rivals(options, optarg);
		break;
	case 't':
		parse_tests(options, optarg);
		deferred->tests_given = true;
		break;
	case 's':
		parse_steps(options, AXIS_SIZE, "sizes",
			    strcmp(optarg, "all") ? optarg : ALL_SIZES);
		break;
	case 'd':
		parse_steps(options, AXIS_DEPTH, "depths", optarg);
		options->steps[AXIS_BACKLOG] = options->steps[AXIS_DEPTH];
		break;
	case 'n':
		parse_steps(options, AXIS_PEERS, "peers", optarg);
		options->steps[AXIS_SCALE] = options->steps[AXIS_PEERS];
		options->steps[AXIS_IDLE] = options->steps[AXIS_PEERS];
		break;
	case 'r':
		options->rounds = parse_number("rounds", optarg, 1, MAX_ROUNDS);
		break;
	case 'T':
		options->time_ms = parse_number("time", optarg, 1, MAX_MILLISECONDS);
		break;
	case 'D':
		options->deadline_ms = parse_number("deadline", optarg, 1, MAX_MILLISECONDS);
		break;
	case 'Q':
		deferred->quick = true;
		break;
	case 'a':
		options->address = optarg;
		break;
	case 'P':
		parse_number("port", optarg, 0, UINT16_MAX);
		options->port = optarg;
		break;
	case 'C':
		parse_cpus(options, optarg);
		break;
	case OPTION_SERVER:
		options->server = optarg;
		break;
	case OPTION_CLIENT:
		options->client = optarg;
		break;
	case OPTION_CSV:
		options->csv_path = optarg;
		break;
	case OPTION_SVG:
		options->svg_path = optarg;
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'h':
		print_help();
	case 'V':
		printf("weft_bench " WEFT_VERSION " on libfabric %u.%u\n", FI_MAJOR(fi_version()),
		       FI_MINOR(fi_version()));
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "--help lists the options");
	}
}

static void add_usual_rivals(struct options *options, const char *core, bool quick)
{
	static char shared_memory_off[] = SHM_VARIABLE "=0";
	struct rival *ours = add_rival(options, core, ";ofi_weft");

	/* The others go through the core even on one host. One side's refusal binds both. */
	ours->settings[ours->setting_count++] = shared_memory_off;
	options->through_core = true;
	add_rival(options, core, ";ofi_rxm");
	if (quick)
		return;
	add_rival(options, core, "")->optional = true;
	add_rival(options, core, BARE_SUFFIX);
}

static void apply_defaults(struct options *options, const struct deferred *deferred)
{
	static const char *const quick_steps[AXIS_COUNT] = {
		[AXIS_SIZE] = "8,4k,1M", [AXIS_DEPTH] = "4096"
	};
	bool quick = deferred->quick;

	if (!options->rival_count)
		add_usual_rivals(options, deferred->core ? deferred->core : "tcp", quick);
	if (!deferred->tests_given && quick)
		parse_tests(options, "latency,bandwidth,rate,unexpected,first");
	for (size_t i = 0; !deferred->tests_given && !quick && i < TEST_COUNT; i++)
		options->chosen[i] = !tests[i].on_request;
	for (enum axis_id axis = 0; axis < AXIS_COUNT; axis++)
		if (!options->steps[axis].count)
			parse_steps(options, axis, "",
				    quick && quick_steps[axis] ? quick_steps[axis]
							       : axes[axis].defaults);
	if (!options->rounds)
		options->rounds = quick ? 1 : 3;
	if (!options->time_ms)
		options->time_ms = quick ? 60 : 100;
}

static void check_combination(const struct options *options, const struct deferred *deferred)
{
	if (options->server && options->client)
		errx(EXIT_USAGE, "--server and --client exclude each other");
	if (deferred->core && options->rival_count)
		errx(EXIT_USAGE, "--core and --providers exclude each other");
	/* A variable can name a library to load, so a server takes none from the network. */
	for (size_t i = 0; options->client && i < options->rival_count; i++)
		if (options->rivals[i].setting_count)
			errx(EXIT_USAGE,
			     "--client cannot set variables; export them on both hosts");
}

void options_parse(struct options *options, int argc, char **argv)
{
	struct deferred deferred = { 0 };
	int option;

	*options = (struct options){ .deadline_ms = 3000, .port = "47600" };
	choose_cpus(options->cpus);
	while ((option = getopt_long(argc, argv, "c:p:t:s:d:n:r:T:D:Qa:P:C:qhV", long_options,
				     NULL)) != -1)
		parse_option(options, &deferred, option);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; --help lists the options",
		     argv[optind]);
	check_combination(options, &deferred);
	apply_defaults(options, &deferred);
}
