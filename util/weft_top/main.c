/* weft_top: shows what the processes that use ofi_weft are waiting for. See weft_top(1). */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "gathered.h"
#include "prometheus.h"
#include "screen.h"
#include "suspects.h"
#include "tables.h"

#define EXIT_USAGE 2
/* In seconds: between the screen's refreshes, and between the two looks of any other output. */
#define SCREEN_DELAY 2.0
#define ONCE_DELAY 0.5
/* For each endpoint, unless processes are named. */
#define USUAL_PEERS 100
#define USUAL_WIDTH 80
/* Short lines, since parallel shells break long ones; and no more digits than a time has. */
#define JSON_STYLE (JSON_INDENT(1) | JSON_REAL_PRECISION(12))

enum output {
	OUTPUT_SCREEN,
	OUTPUT_TABLE,
	OUTPUT_JSON,
	OUTPUT_PROMETHEUS,
};

struct options {
	enum output output;
	bool merges;
	double delay, peers, width; /* 0 if not given */
};

static const char usage[] =
	"usage: weft_top [--once | --json | --prometheus] [OPTION...] [PID...]\n"
	"       weft_top --merge [--json] FILE...\n"
	"Shows your processes that use ofi_weft; or for each PID, its peers and what they wait "
	"for.\n"
	"  -1, --once           print one table, even on a terminal\n"
	"  -j, --json           print one JSON document\n"
	"  -P, --prometheus     print metrics for node_exporter's textfile collector\n"
	"  -m, --merge          name the suspect in the JSON of a whole job; - is standard input\n"
	"  -d, --delay SECONDS  the time between looks (default 2 on the screen, else 0.5)\n"
	"  -n, --peers N        the most peers for each endpoint (default: all with PID, else "
	"100)\n"
	"  -w, --width COLUMNS  of a table (default: the terminal's, or 80)\n"
	"  -V, --version\n"
	"  -h, --help\n";

static double parse_number(const char *text, const char *what, double least, double most,
			   bool is_whole)
{
	char *end;
	double number = is_whole ? (double)strtoll(text, &end, 10) : strtod(text, &end);

	if (end == text || *end || !(number >= least && number <= most))
		errx(EXIT_USAGE, "%s must be a %snumber from %.10g to %.10g, not '%s'; try --help",
		     what, is_whole ? "whole " : "", least, most, say_printable(text).text);
	return number;
}

static void choose_output(struct options *options, enum output output)
{
	if (options->output != OUTPUT_SCREEN && options->output != output)
		errx(EXIT_USAGE, "give only one of --once, --json and --prometheus");
	options->output = output;
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "once", no_argument, NULL, '1' },
		{ "json", no_argument, NULL, 'j' },
		{ "prometheus", no_argument, NULL, 'P' },
		{ "merge", no_argument, NULL, 'm' },
		{ "delay", required_argument, NULL, 'd' },
		{ "peers", required_argument, NULL, 'n' },
		{ "width", required_argument, NULL, 'w' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { 0 };

	for (int letter; (letter = getopt_long(argc, argv, "1jPmd:n:w:Vh", known, NULL)) != -1;) {
		switch (letter) {
		case '1':
			choose_output(&options, OUTPUT_TABLE);
			break;
		case 'j':
			choose_output(&options, OUTPUT_JSON);
			break;
		case 'P':
			choose_output(&options, OUTPUT_PROMETHEUS);
			break;
		case 'm':
			options.merges = true;
			break;
		case 'd':
			options.delay = parse_number(optarg, "--delay", 0.1, 3600, false);
			break;
		case 'n':
			options.peers = parse_number(optarg, "--peers", 1, INT_MAX, true);
			break;
		case 'w':
			options.width = parse_number(optarg, "--width", 20, PAGE_WIDTH_MAX, true);
			break;
		case 'V':
		case 'h':
			fputs(letter == 'h' ? usage : "weft_top " WEFT_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "try --help");
		}
	}
	return options;
}

static void print(const struct options *options, const json_t *document,
		  void (*lay_out)(struct page *page, const json_t *document))
{
	struct winsize terminal = { 0 };
	struct page page;

	if (options->output == OUTPUT_PROMETHEUS) {
		prometheus_print(document, stdout);
	} else if (options->output == OUTPUT_JSON) {
		json_dumpf(document, stdout, JSON_STYLE);
		putchar('\n');
	} else {
		if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) || !terminal.ws_col)
			terminal.ws_col = USUAL_WIDTH;
		page = page_open(options->width ? (size_t)options->width : terminal.ws_col);
		lay_out(&page, document);
		page_print(&page, stdout);
		page_free(&page);
	}
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write");
}

static bool merge_file(struct job *job, const char *name)
{
	FILE *file = strcmp(name, "-") != 0 ? fopen(name, "re") : stdin;
	bool is_read = file && gathered_read(file, name, job, stderr);

	if (!file)
		warn("cannot open %s", say_printable(name).text);
	else if (file != stdin)
		fclose(file);
	return is_read;
}

static bool merge(const struct options *options, char **names, size_t count)
{
	bool is_read = true;
	struct job job;

	if (!count)
		errx(EXIT_USAGE, "--merge needs files, or - for standard input");
	if (options->output == OUTPUT_PROMETHEUS)
		errx(EXIT_USAGE, "--merge does not go with --prometheus");
	job_init(&job);
	for (size_t i = 0; i < count; i++)
		is_read &= merge_file(&job, names[i]);
	if (is_read || job.member_count) {
		json_t *verdict = suspects_find(&job);

		print(options, verdict, tables_of_suspects);
		json_decref(verdict);
	}
	job_free(&job);
	return is_read;
}

/* Returns whether every process that was asked for could be looked at. */
static bool look_once(const struct options *options, struct rounds *rounds)
{
	json_t *document = rounds_two(rounds, options->delay ? options->delay : ONCE_DELAY);
	json_t *errors = json_incref(json_object_get(document, "errors")), *error;
	bool is_seen = !errors;
	size_t index;

	json_object_del(document, "errors");
	if (length_of(document, "processes") || !errors || options->output >= OUTPUT_JSON)
		print(options, document, rounds->pid_count ? tables_of_peers : tables_of_processes);
	json_array_foreach (errors, index, error)
		warnx("%s", json_string_value(error));
	each_element (process, document, "processes")
		is_seen &= !rounds->pid_count || !is(process, "state", "unknown");
	json_decref(errors);
	json_decref(document);
	return is_seen;
}

static int compare_pids(const void *first, const void *second)
{
	return *(const pid_t *)first - *(const pid_t *)second;
}

static bool look(const struct options *options, char **words, size_t count)
{
	pid_t *pids = new_memory(count * sizeof(*pids));
	struct rounds rounds = { .pids = pids, .most_peers = count ? SIZE_MAX : USUAL_PEERS };
	bool is_seen = true;

	for (size_t i = 0; i < count; i++)
		pids[i] = (pid_t)parse_number(words[i], "a PID", 1, INT_MAX, true);
	qsort(pids, count, sizeof(*pids), compare_pids);
	for (size_t i = 0; i < count; i++) {
		if (!i || pids[i] != pids[rounds.pid_count - 1])
			pids[rounds.pid_count++] = pids[i];
	}
	if (options->peers)
		rounds.most_peers = (size_t)options->peers;
	if (options->output != OUTPUT_SCREEN || !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO) ||
	    !screen_run(&rounds, options->delay ? options->delay : SCREEN_DELAY))
		is_seen = look_once(options, &rounds);
	rounds_end(&rounds);
	free(pids);
	return is_seen;
}

int main(int argc, char **argv)
{
	struct options options;

	json_set_alloc_funcs(new_memory, free);
	options = parse_options(argc, argv);
	return !(options.merges ? merge : look)(&options, argv + optind, (size_t)(argc - optind));
}
