/* Splits the value of FI_OFI_WEFT_RAILS or FI_OFI_WEFT_STANDBY_RAILS into names. Needs no lock. */
#ifndef WEFT_RAIL_NAMES_H
#define WEFT_RAIL_NAMES_H

#include <stdbool.h>

/* Holds the name of any interface or RDMA device. */
#define WEFT_RAIL_NAME 64

/* One entry of a list: [core:]name. */
struct weft_rail_name {
	const char *core; /* "verbs", "tcp" or "net"; NULL if none was given */
	/* Safe to print: other bytes than printable ASCII are \xNN, and too long a name is cut. */
	char name[WEFT_RAIL_NAME];
};

/*
 * Takes the next entry from the front of *list, which may be NULL. Returns false at the end.
 * Commas, semicolons, spaces and quotes all separate entries, and words such as "none" are skipped.
 */
bool weft_rail_name_next(const char **list, struct weft_rail_name *entry);

/* Whether either variable has an entry. */
bool weft_rails_are_named(void);

/* Copies a name that the system gave in the same printable form, so that the two compare equal. */
void weft_rail_name_copy(char name[WEFT_RAIL_NAME], const char *text);

#endif
