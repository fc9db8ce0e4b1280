/* Short texts for people. Each is returned by value, and so lasts to the end of its expression. */
#ifndef TOP_WORDS_H
#define TOP_WORDS_H

#include "document.h"

struct words {
	char text[640];
};

struct words say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* See printable. */
struct words say_printable(const char *text);
/* Such as "0.3s", "12s", "5m" and "3h". */
struct words say_time(double seconds);
/* Such as "999", "1.2k" and "12M", in powers of 1,000. */
struct words say_amount(double amount);
/* Such as "1 peer" and "2 peers". */
struct words say_count(double count, const char *one, const char *many);

/* Whether an MPI library would have made the tag for its own use, as in a collective. */
bool is_collective(const json_t *tagged);
/* What MPI's user knows the tag of a receive, message or operation as: "42", "any", "collective".
 */
struct words say_mpi_tag(const json_t *tagged);
/* Such as "tag 0x2a (MPI tag 42)", "any tag" and "no tag". */
struct words say_tag(const json_t *tagged, bool is_mpi);

#endif
