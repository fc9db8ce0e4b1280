/*
 * The datagrams of a *look*, in which weft_top reads the state of a process. The looker asks for
 * one step after another. The bodies of the answers, joined, are one tree of named items, so either
 * side can gain items without the other. See fi_weft_protocol(7). Needs no lock.
 */
#ifndef WEFT_LOOK_FORMAT_H
#define WEFT_LOOK_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The socket's abstract name is this, the process id and the file descriptor in 10 digits each, and
 * 32 random hexadecimal digits, with dots between. Nobody can take it first, since nobody can guess
 * it. It is so long that a line of /proc/net/unix with it does not fit into another socket's name.
 */
#define WEFT_LOOK_NAME "ofi_weft.look."
#define WEFT_LOOK_NAME_LENGTH (sizeof(WEFT_LOOK_NAME) - 1 + 11 + 11 + 32)

#define WEFT_LOOK_VERSION 1
#define WEFT_LOOK_HEADER 16
/* The longest answer, with its header. */
#define WEFT_LOOK_ANSWER_MAX 32768

enum weft_look_kind {
	WEFT_LOOK_ASK,           /* the only kind that a looker sends */
	WEFT_LOOK_MORE,          /* has a body, which may be empty: ask for the next step */
	WEFT_LOOK_LAST,          /* has the last body */
	WEFT_LOOK_BUSY,          /* too many looks are under way: ask for step 0 again later */
	WEFT_LOOK_LOST,          /* no look is at that step */
	WEFT_LOOK_REFUSED,       /* the looker is neither this process's user nor root */
	WEFT_LOOK_OTHER_VERSION, /* the header has the version that the process speaks */
};

struct weft_look_header {
	uint8_t version;
	uint8_t kind;  /* enum weft_look_kind */
	uint32_t step; /* 0 begins a look */
	uint64_t id;   /* the looker's random number for this look */
};

void weft_look_header_write(const struct weft_look_header *header, uint8_t *bytes);
/* False if the bytes are too few, or lack the magic number. */
bool weft_look_header_read(struct weft_look_header *header, const uint8_t *bytes, size_t size);

/* An item is its type, and but for END the length of its name, the name, and the value. */
enum weft_item_type {
	WEFT_ITEM_END,     /* of a group or an element */
	WEFT_ITEM_GROUP,   /* no value; the items up to its END are its members */
	WEFT_ITEM_ELEMENT, /* a group that is one of a list with that name */
	WEFT_ITEM_FLAG,    /* no value; a flag that is not set is left out */
	WEFT_ITEM_NUMBER,  /* 8 bytes */
	WEFT_ITEM_TIME,    /* 8 bytes: nanoseconds */
	WEFT_ITEM_BITS,    /* 8 bytes that are no quantity, such as a tag */
	WEFT_ITEM_TEXT,    /* a byte for its length, and its bytes */
};

/* Where items are written. One that does not fit sets is_full, and no later one is written. */
struct weft_items {
	uint8_t *cursor, *end;
	bool is_full;
};

void weft_item_end(struct weft_items *items);
void weft_item_group(struct weft_items *items, const char *name);
void weft_item_element(struct weft_items *items, const char *name);
void weft_item_flag(struct weft_items *items, const char *name, bool is_set);
void weft_item_number(struct weft_items *items, const char *name, uint64_t value);
void weft_item_time(struct weft_items *items, const char *name, uint64_t nanoseconds);
void weft_item_bits(struct weft_items *items, const char *name, uint64_t value);
/* Takes the first 255 bytes of text. */
void weft_item_text(struct weft_items *items, const char *name, const char *text);

#endif
