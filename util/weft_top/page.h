/* Lines of text of a bounded width, which are then printed or put on the screen. */
#ifndef TOP_PAGE_H
#define TOP_PAGE_H

#include "words.h"

#define PAGE_WIDTH_MAX 400

enum style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_HEADING, /* of a table's columns */
	STYLE_WAIT,
	STYLE_FAULT,
};

struct line {
	char *text;
	enum style style;
};

struct page {
	size_t width;
	struct line *lines;
	size_t count;
};

struct page page_open(size_t width);
void page_free(struct page *page);
void page_print(const struct page *page, FILE *file);

/* Adds one line, which is cut off at the page's width. */
void page_line(struct page *page, enum style style, const char *text);
/* Adds an empty line, unless the page is empty. */
void page_space(struct page *page);
/* Adds text on as many lines as it needs. The first begins with lead, and the others as far in. */
void page_wrap(struct page *page, enum style style, const char *lead, const char *text);

#endif
