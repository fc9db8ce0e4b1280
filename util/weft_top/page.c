#include "page.h"

#include <stdlib.h>
#include <string.h>

#include "util/macros.h"

#define PAGE_WIDTH_MIN 20

struct page page_open(size_t width)
{
	return (struct page){ .width = weft_min(weft_max(width, PAGE_WIDTH_MIN), PAGE_WIDTH_MAX) };
}

void page_free(struct page *page)
{
	for (size_t i = 0; i < page->count; i++)
		free(page->lines[i].text);
	free(page->lines);
}

void page_print(const struct page *page, FILE *file)
{
	for (size_t i = 0; i < page->count; i++)
		fprintf(file, "%s\n", page->lines[i].text);
}

void page_line(struct page *page, enum style style, const char *text)
{
	size_t length = strnlen(text, page->width);

	while (length && text[length - 1] == ' ')
		length--;
	page->lines = make_room(page->lines, page->count, sizeof(*page->lines));
	page->lines[page->count++] =
		(struct line){ memcpy(new_memory(length + 1), text, length), style };
}

void page_space(struct page *page)
{
	if (page->count)
		page_line(page, STYLE_PLAIN, "");
}

void page_wrap(struct page *page, enum style style, const char *lead, const char *text)
{
	size_t indent = strnlen(lead, page->width / 2), room = page->width - indent;

	for (; *text; lead = "") {
		size_t length = strnlen(text, room + 1);

		if (length > room) {
			const char *space = memrchr(text, ' ', length);

			length = space && space > text ? (size_t)(space - text) : room;
		}
		page_line(
			page, style,
			say("%-*.*s%.*s", (int)indent, (int)indent, lead, (int)length, text).text);
		text += length + strspn(text + length, " ");
	}
}
