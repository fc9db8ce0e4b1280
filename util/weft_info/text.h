/* Strings that last until the program ends, so that nobody has to own them. */
#ifndef INFO_TEXT_H
#define INFO_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed. Without memory the program ends. */
void *lasting_memory(size_t size);

__attribute__((format(printf, 1, 2), nonnull(1))) char *text_format(const char *format, ...);

/* Adds item to a list, which may be NULL. */
const char *text_join(const char *list, const char *separator, const char *item);

/* "16 KiB", "1.5 MiB" */
const char *text_size(uint64_t bytes);

/* As one word for the shell. */
const char *text_quote(const char *word);

/* The value of an environment variable, or NULL if it is unset or empty. */
const char *text_variable(const char *name);

#endif
