/* The FI_OFI_WEFT_* variables: one table that defines, parses and describes them. */
#ifndef WEFT_PARAMS_H
#define WEFT_PARAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum weft_receive_mode {
	WEFT_RECEIVE_AUTO,
	WEFT_RECEIVE_SHARED,
	WEFT_RECEIVE_LINK,
};

#define WEFT_PARAM_AUTO SIZE_MAX

/* Times are in nanoseconds. */
struct weft_params {
	size_t eager_limit;	  /* or WEFT_PARAM_AUTO: the core's default */
	size_t unexpected_budget; /* 0: every send that may wait sends its header only */
	size_t unexpected_cap;	  /* 0: none */
	size_t core_cq_size;	  /* or WEFT_PARAM_AUTO */
	uint64_t dial_timeout;	  /* 0: none */
	uint64_t silence_timeout; /* 0: none */
	uint64_t linger;
	enum weft_receive_mode receive_mode;
	bool packing;
	bool zero_copy;
	bool counters;
};

/* Makes the variables known to libfabric, once, when the plug-in is loaded. */
void weft_params_define(void);

/* Reads the environment as it is now. A bad value gets a warning, and the default. */
void weft_params_read(struct weft_params *params);

#endif
