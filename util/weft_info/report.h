/* Prints sections of named values, as text for people or as one JSON object for scripts. */
#ifndef INFO_REPORT_H
#define INFO_REPORT_H

#include <stdbool.h>
#include <stdint.h>

enum report_layout {
	REPORT_RECORD,     /* one value a line; a JSON object */
	REPORT_TABLE,      /* rows under their keys; a JSON array of objects */
	REPORT_PARAGRAPHS, /* rows too long for columns, each printed as a record */
};

/* Stands for "unlimited" in a number or size; null in JSON. */
#define REPORT_UNLIMITED UINT64_MAX

void report_open(bool json);
void report_close(void);

/* key is the section's name in JSON, and title its heading in text. */
void report_section(const char *key, const char *title, enum report_layout layout);

/* A row ends when its first key comes again. text may be NULL. */
void report_text(const char *key, const char *text);
void report_flag(const char *key, bool value);
void report_number(const char *key, uint64_t number);
void report_size(const char *key, uint64_t bytes);

#endif
