/* The job's key, from the file that FI_OFI_WEFT_KEY_FILE names. Needs no lock. */
#ifndef WEFT_KEY_FILE_H
#define WEFT_KEY_FILE_H

#include <stdbool.h>
#include <stdint.h>

#define WEFT_KEY_SIZE 32
/* The bounds on the bytes in a key file. */
#define WEFT_KEY_FILE_LEAST 16
#define WEFT_KEY_FILE_MOST 65536
/* Room for the reason why a file is no key file. */
#define WEFT_KEY_FLAW_SIZE 160

struct weft_key {
	uint8_t bytes[WEFT_KEY_SIZE];
	bool is_set;
};

/*
 * Makes the key from the file that the variable's value names. A blank value, or NULL, leaves it
 * unset. Returns 0, or a negative error with the reason and its remedy in flaw.
 */
int weft_key_load(struct weft_key *key, const char *value, char flaw[WEFT_KEY_FLAW_SIZE]);

/* The same for the variable as it is now. It tells the user of a flaw. */
int weft_key_read(struct weft_key *key);

void weft_key_erase(struct weft_key *key);

#endif
