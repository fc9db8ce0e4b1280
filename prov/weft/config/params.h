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

/* The values of the variables; weft_param_table says what each means. Times are in nanoseconds. */
struct weft_params {
	size_t eager_limit;       /* or WEFT_PARAM_AUTO: the core's default */
	size_t unexpected_budget; /* 0: every send that may wait sends its header only */
	size_t unexpected_cap;    /* 0: none */
	size_t core_cq_size;      /* or WEFT_PARAM_AUTO */
	size_t spare_buffers;     /* or WEFT_PARAM_AUTO */
	size_t workers;           /* the most in a domain, or WEFT_PARAM_AUTO */
	size_t max_connections;   /* of a domain, or WEFT_PARAM_AUTO */
	uint64_t dial_timeout;    /* 0: none */
	uint64_t silence_timeout; /* 0: none */
	uint64_t linger;
	enum weft_receive_mode receive_mode;
	bool shm;
	bool packing;
	bool zero_copy;
	bool native_writes;
	bool checksum;
	bool counters;
	bool as_rxm;            /* only its value when the plug-in was loaded has an effect */
	bool fail_receives;     /* receives that name a peer fail when it is given up */
	bool av_remove_cleanup; /* libfabric's FI_AV_REMOVE_CLEANUP: fi_av_remove disconnects */
};

enum weft_param_kind {
	WEFT_PARAM_SIZE,
	WEFT_PARAM_TIME,
	WEFT_PARAM_SWITCH,
	WEFT_PARAM_RECEIVE_MODE,
	WEFT_PARAM_NAMES, /* has no member: discovery/rails.c or config/key_file.c reads it */
};

#define WEFT_PARAM_PREFIX "FI_OFI_WEFT_"
#define WEFT_PARAM_AS_RXM WEFT_PARAM_PREFIX "AS_RXM"
#define WEFT_PARAM_KEY_FILE WEFT_PARAM_PREFIX "KEY_FILE"
#define WEFT_PARAM_RAILS WEFT_PARAM_PREFIX "RAILS"
#define WEFT_PARAM_STANDBY_RAILS WEFT_PARAM_PREFIX "STANDBY_RAILS"

/* One variable. */
struct weft_param {
	const char *variable; /* its name, with the prefix */
	enum weft_param_kind kind;
	size_t offset;         /* in struct weft_params */
	const char *fallback;  /* the default, as a user would write it */
	size_t min, max;       /* the range of a size */
	bool zero_is_no_limit; /* then words such as "never" mean 0 */
	const char *accepts;   /* the valid values in words, for help and warnings */
	const char *purpose;   /* its line of help in fi_info -e */
};

/* Ends with an entry that names no variable. */
extern const struct weft_param weft_param_table[];

/* Sets the member that param stands for. Returns false, and changes nothing, if text is bad. */
bool weft_param_parse(const struct weft_param *param, const char *text, struct weft_params *params);

/*
 * Copies text without the space and the quotes that a file of variables may leave around it.
 * Returns false if it had to be cut short.
 */
bool weft_param_trim(const char *text, char *trimmed, size_t size);

/* Whether a variable with this value, which may be NULL, counts as unset. */
bool weft_param_is_blank(const char *text);

/*
 * Takes a variable's name, or an entry of the environment. If that looks like a parameter but is
 * none, returns the parameter with the nearest name, and otherwise NULL.
 */
const struct weft_param *weft_param_meant(const char *entry);

/* True only the first time: every domain reads the variables anew, but one warning is enough. */
bool weft_param_is_new_mistake(const char *variable, const char *text);

/* Makes the variables known to libfabric, once, when the plug-in is loaded. */
void weft_params_define(void);

/*
 * Reads FI_OFI_WEFT_AS_RXM alone, and warns of a bad value or a near miss of its name. That cannot
 * wait for a domain: after such a mistake the program gets another provider, and opens none.
 */
bool weft_params_read_as_rxm(void);

/* Reads the environment as it is now. A bad name or value gets a warning, and the default. */
void weft_params_read(struct weft_params *params);

#endif
