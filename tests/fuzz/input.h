/* The bytes that libFuzzer hands a target, read as a stream that ends in zeros. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stddef.h>
#include <stdint.h>

#include "util/macros.h"

struct input {
	const uint8_t *bytes;
	size_t left;
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline uint8_t input_byte(struct input *input)
{
	if (!input->left)
		return 0;
	input->left--;
	return *input->bytes++;
}

#define INPUT_PICK(input, array) ((array)[input_byte(input) % weft_count(array)])

#endif
