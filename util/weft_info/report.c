#include "report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define COLUMNS_MAX 8

struct cell {
	struct cell *next;
	const char *key;
	const char *text;
	const char *literal; /* its JSON, if that is not a string */
	size_t column;
};

/* A section is gathered first, since its columns are as wide as their widest cells. */
static struct {
	bool json;
	unsigned sections;
	const char *key, *title;
	enum report_layout layout;
	struct cell *first, *last;
} report;

/* Bytes that are not UTF-8 can come from the environment, and would make the JSON invalid. */
static size_t sequence_length(const unsigned char *bytes)
{
	size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;

	if (*bytes < 0xc2 || *bytes > 0xf4)
		return *bytes >= ' ' && *bytes < 0x80;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	}
	return length;
}

static void print_json_string(const char *text)
{
	putchar('"');
	for (const unsigned char *bytes = (const unsigned char *)text; *bytes;) {
		size_t length = sequence_length(bytes);

		if (length && *bytes != '"' && *bytes != '\\')
			printf("%.*s", (int)length, (const char *)bytes);
		else
			printf("\\u%04x", *bytes);
		bytes += length ? length : 1;
	}
	putchar('"');
}

static void print_json(void)
{
	bool array = report.layout != REPORT_RECORD;

	printf("%s\n  \"%s\": %s", report.sections ? "," : "", report.key, array ? "[" : "");
	for (const struct cell *cell = report.first; cell; cell = cell->next) {
		printf("%s\"%s\": ", cell->column ? ", " : array ? "\n    {" : "{", cell->key);
		if (cell->literal)
			fputs(cell->literal, stdout);
		else
			print_json_string(cell->text);
		if (!cell->next || !cell->next->column)
			fputs(cell->next ? "}," : "}", stdout);
	}
	if (array)
		fputs(report.first ? "\n  ]" : "]", stdout);
}

static const char *label(const char *key)
{
	char *text = text_format("%s", key);

	for (char *gap = text; (gap = strchr(gap, '_'));)
		*gap = ' ';
	return text;
}

static void widen(int *width, const char *text)
{
	if ((int)strlen(text) > *width)
		*width = (int)strlen(text);
}

static void print_records(void)
{
	int width = 0;

	for (const struct cell *cell = report.first; cell; cell = cell->next)
		widen(&width, cell->key);
	for (const struct cell *cell = report.first; cell; cell = cell->next) {
		if (!cell->column && cell != report.first)
			putchar('\n');
		printf("  %-*s  %s\n", width, label(cell->key), cell->text);
	}
}

static void print_in_column(const struct cell *cell, const int *widths, const char *text)
{
	if (cell->next && cell->next->column)
		printf("  %-*s", widths[cell->column], text);
	else
		printf("  %s\n", text);
}

static void print_table(void)
{
	int widths[COLUMNS_MAX] = { 0 };
	const struct cell *cell;

	for (cell = report.first; cell; cell = cell->next) {
		widen(&widths[cell->column], cell->key);
		widen(&widths[cell->column], cell->text);
	}
	for (cell = report.first; cell && (cell->column || cell == report.first); cell = cell->next)
		print_in_column(cell, widths, label(cell->key));
	for (cell = report.first; cell; cell = cell->next)
		print_in_column(cell, widths, cell->text);
}

static void print_text(void)
{
	printf("%s%s\n", report.sections ? "\n" : "", report.title);
	if (!report.first)
		puts("  none");
	else if (report.layout == REPORT_TABLE)
		print_table();
	else
		print_records();
}

static void end_section(void)
{
	if (!report.key)
		return;
	if (report.json)
		print_json();
	else
		print_text();
	report.sections++;
	report.first = report.last = NULL;
}

void report_open(bool json)
{
	report.json = json;
	if (json)
		putchar('{');
}

void report_close(void)
{
	end_section();
	if (report.json)
		puts("\n}");
}

void report_section(const char *key, const char *title, enum report_layout layout)
{
	end_section();
	report.key = key;
	report.title = title;
	report.layout = layout;
}

static void add_cell(const char *key, const char *text, const char *literal)
{
	struct cell *cell = lasting_memory(sizeof(*cell));

	*cell = (struct cell){ .key = key, .text = text, .literal = literal };
	if (!report.first) {
		report.first = report.last = cell;
		return;
	}
	if (strcmp(key, report.first->key) != 0)
		cell->column = report.last->column + 1;
	if (report.layout == REPORT_TABLE && cell->column >= COLUMNS_MAX)
		abort();
	report.last = report.last->next = cell;
}

void report_text(const char *key, const char *text)
{
	add_cell(key, text ? text : "-", text ? NULL : "null");
}

void report_flag(const char *key, bool value)
{
	add_cell(key, value ? "yes" : "no", value ? "true" : "false");
}

static void add_quantity(const char *key, uint64_t value, bool is_size)
{
	const char *digits = text_format("%" PRIu64, value);

	if (value == REPORT_UNLIMITED)
		add_cell(key, "unlimited", "null");
	else
		add_cell(key, is_size ? text_size(value) : digits, digits);
}

void report_number(const char *key, uint64_t number)
{
	add_quantity(key, number, false);
}

void report_size(const char *key, uint64_t bytes)
{
	add_quantity(key, bytes, true);
}
