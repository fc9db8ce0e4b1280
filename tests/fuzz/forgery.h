/*
 * Promise 10. A victim works with a hostile peer and with a bystander, all three on the live
 * provider. The input edits what the hostile one sends, so most of it is plausible. Whatever that
 * does, the victim stays sound, the bystander's traffic is intact, and nothing leaks.
 */
#ifndef FUZZ_FORGERY_H
#define FUZZ_FORGERY_H

#include "input.h"
#include "oracle/script.h"

#define FORGERY_ROOM 20000

struct forgery {
	struct input input;
	struct actor *victim, *hostile, *bystander;
	uint64_t patience;  /* how long the bystander may have to wait */
	bool has_checksums; /* the hostile one has FI_OFI_WEFT_CHECKSUM set */
	bool is_stranger;   /* the two others have a key that the hostile one lacks */
};

extern struct forgery forgery;

void forgery_open(const uint8_t *bytes, size_t size,
		  struct sim_message *(*tamper)(struct sim_end *from, struct sim_message *message));
/*
 * The victim and the hostile peer share a host, and the input decides whether the bystander does.
 * Its traffic may then be delayed by a garbled bell.
 */
void forgery_open_local(const uint8_t *bytes, size_t size);
/* With two rails on each host and a small budget, and no tampering yet. */
void forgery_open_rails(const uint8_t *bytes, size_t size);
/* With a key, and no tampering yet. The input decides whether the hostile one holds it. */
void forgery_open_keyed(const uint8_t *bytes, size_t size);
/* Two ways to tamper with what the hostile actor sends. */
struct sim_message *forgery_forge_packet(struct sim_end *from, struct sim_message *message);
struct sim_message *forgery_forge_hello(struct sim_end *from, struct sim_message *message);
void forgery_close(void);

/* Changes bytes, which has FORGERY_ROOM, as the input says. Returns the new length. */
size_t forgery_edit(uint8_t *bytes, size_t length);

#endif
