/* Lets AddressSanitizer catch uses of objects that are in our own free lists. Needs no lock. */
#ifndef WEFT_POISON_H
#define WEFT_POISON_H

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define WEFT_ASAN
#endif
#endif

#if defined(WEFT_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define weft_poison(memory, size) __asan_poison_memory_region(memory, size)
#define weft_unpoison(memory, size) __asan_unpoison_memory_region(memory, size)
#else
#define weft_poison(memory, size) ((void)0)
#define weft_unpoison(memory, size) ((void)0)
#endif

#endif
