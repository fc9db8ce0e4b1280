/* Key files for FI_OFI_WEFT_KEY_FILE. They are in memory, so that nothing is left of them. */
#ifndef SUPPORT_KEY_H
#define SUPPORT_KEY_H

#include <sys/types.h>

#define JOB_KEY "the key of the job under test"
#define OTHER_KEY "the key of some other job"

/*
 * Makes a file with these bytes and permissions, which lasts as long as this process. Returns its
 * path, in static storage.
 */
const char *key_file(const void *bytes, size_t size, mode_t mode);

/* Gives the domains that open from now on a key with this constant text; NULL for none. */
void use_key(const char *text);

#endif
