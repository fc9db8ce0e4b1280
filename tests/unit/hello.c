/* The hello: its bytes, and what is refused. */
#include "wire/hello.h"

#include <stdlib.h>

#include <criterion/criterion.h>

#include "util/macros.h"
#include "wire/packet.h"

static const struct weft_hello sound = {
	.kind = WEFT_HELLO_DIAL,
	.name = { .ip = { [10] = 0xff, 0xff, 192, 0, 2, 1 }, .port = { 0x12, 0x34 } },
	.session = 0x0807060504030201,
	.expected = 0x1817161514131211,
	.generation = 0x24232221,
	.link = 0x34333231,
	.packet_size = 0x4241 * WEFT_HELLO_PACKET_UNIT,
	.window = 0x5251,
	.dialed = 0x6261,
};

/* A change here is a change of protocol, and needs a new version. */
static const uint8_t sound_bytes[WEFT_HELLO_SIZE + 1] =
	"WEFT\1\1\0"
	"\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\2\1\x12\x34"
	"\x01\x02\x03\x04\x05\x06\x07\x08\x11\x12\x13\x14\x15\x16\x17\x18"
	"\x21\x22\x23\x24\x31\x32\x33\x34\x41\x42\x51\x52\x61\x62";

Test(hello, layout)
{
	uint8_t bytes[256] = { 0 };
	struct weft_hello hello;

	cr_assert_leq(WEFT_HELLO_SIZE, 55, "all that verbs carries");
	weft_hello_encode(&sound, bytes);
	cr_assert_arr_eq(bytes, sound_bytes, sizeof(sound_bytes));
	cr_assert_eq(weft_hello_decode(&hello, bytes, sizeof(bytes)), WEFT_HELLO_VALID,
		     "cores may pad it");
	weft_hello_encode(&hello, bytes);
	cr_assert_arr_eq(bytes, sound_bytes, sizeof(sound_bytes));
}

Test(hello, no_part_of_one_is_valid)
{
	struct weft_hello hello;

	for (size_t size = 1; size < WEFT_HELLO_SIZE; size++) {
		uint8_t *part = memcpy(malloc(size), sound_bytes, size);

		cr_expect_neq(weft_hello_decode(&hello, part, size), WEFT_HELLO_VALID);
		free(part);
	}
	cr_expect_eq(weft_hello_decode(&hello, NULL, 0), WEFT_HELLO_FOREIGN);
}

Test(hello, strangers_and_other_versions_are_told_apart)
{
	struct weft_hello hello;

	cr_expect_eq(weft_hello_decode(&hello, (const uint8_t *)"GET / HTTP", 10),
		     WEFT_HELLO_FOREIGN);
	cr_expect_eq(weft_hello_decode(&hello, (const uint8_t *)"WEFT\2", 5),
		     WEFT_HELLO_OTHER_VERSION);
}

Test(hello, ofi_rxm_is_told_from_other_strangers)
{
	/* As verbs delivers them, padded with zeros. */
	static const uint8_t dial[56] = { 1, 2, 4, 3, 0x39, 0x30, [9] = 0x40, [20] = 7 };
	static const uint8_t reject[148] = { 1, 1 }, tcp_rdm_dial[8] = { 1, 0, 0x30, 0x39, 7 };
	static const uint8_t zeros[148], noise[24] = { 1, 2, 200, 3 };
	struct weft_hello hello;

	cr_expect_eq(weft_hello_decode(&hello, dial, 24), WEFT_HELLO_RXM);
	cr_expect_eq(weft_hello_decode(&hello, dial, sizeof(dial)), WEFT_HELLO_RXM);
	cr_expect_eq(weft_hello_decode(&hello, reject, 2), WEFT_HELLO_RXM);
	cr_expect_eq(weft_hello_decode(&hello, reject, sizeof(reject)), WEFT_HELLO_RXM);
	cr_expect_eq(weft_hello_decode(&hello, dial, 23), WEFT_HELLO_FOREIGN);
	cr_expect_eq(weft_hello_decode(&hello, reject, 1), WEFT_HELLO_FOREIGN);
	cr_expect_eq(weft_hello_decode(&hello, zeros, sizeof(zeros)), WEFT_HELLO_FOREIGN);
	cr_expect_eq(weft_hello_decode(&hello, noise, sizeof(noise)), WEFT_HELLO_FOREIGN);
	cr_expect_eq(weft_hello_decode(&hello, tcp_rdm_dial, 8), WEFT_HELLO_FOREIGN);
}

Test(hello, impossible_values_are_malformed)
{
	struct weft_hello bad[8], hello;
	uint8_t bytes[WEFT_HELLO_SIZE];

	for (size_t i = 0; i < weft_count(bad); i++)
		bad[i] = sound;
	bad[0].kind = 0;
	bad[1].kind = WEFT_HELLO_SIDE_DIAL + 1;
	bad[2].session = 1;
	memset(bad[3].name.ip, 0, sizeof(sound.name.ip));
	memset(bad[4].name.port, 0, sizeof(sound.name.port));
	bad[5].link = 0;
	bad[6].window = 0;
	bad[7].packet_size = WEFT_PACKET_MIN - 1;
	for (size_t i = 0; i < weft_count(bad); i++) {
		weft_hello_encode(&bad[i], bytes);
		cr_expect_eq(weft_hello_decode(&hello, bytes, sizeof(bytes)), WEFT_HELLO_MALFORMED,
			     "case %zu", i);
	}
}

Test(hello, the_ports_of_a_host_have_different_digests)
{
	static bool seen[UINT16_MAX + 1];
	struct weft_addr name = sound.name;

	for (unsigned port = 0; port <= UINT16_MAX; port++) {
		name.port[0] = (uint8_t)(port >> 8);
		name.port[1] = (uint8_t)port;
		seen[weft_hello_digest(&name)] = true;
	}
	cr_expect_null(memchr(seen, false, sizeof(seen)));
}

/* The values are those of Python's binascii.crc_hqx, starting from 0xffff. */
Test(hello, the_digest_is_crc_16_ccitt)
{
	struct weft_addr name = { { [10] = 0xff, 0xff, 192, 0, 2, 1 }, { 7000 >> 8, 7000 & 0xff } };

	cr_expect_eq(weft_hello_digest(&name), 0x1489);
	for (size_t i = 0; i < sizeof(name); i++)
		((uint8_t *)&name)[i] = (uint8_t)(238 + i);
	cr_expect_eq(weft_hello_digest(&name), 0x8dae);
}

Test(hello, a_sessions_count_wraps_within_its_incarnation)
{
	uint64_t last = (6ULL << WEFT_SESSION_COUNT_BITS) - 1, next = weft_session_after(last);

	cr_expect_eq(weft_session_incarnation(next), 5);
	cr_expect(weft_session_precedes(last, next));
	cr_expect_not(weft_session_precedes(next, last) || weft_session_precedes(last, last));
	cr_expect_not(weft_session_precedes(last, last + 1), "incarnations have no order");
}

Test(hello, credit_and_features_lie_in_the_byte_that_only_a_reject_used)
{
	struct weft_hello hello = sound, found;
	uint8_t bytes[WEFT_HELLO_SIZE];

	hello.credit = WEFT_CREDIT_NONE;
	hello.features = 0x21;
	weft_hello_encode(&hello, bytes);
	cr_expect_eq(bytes[6], 0x86);
	cr_assert_eq(weft_hello_decode(&found, bytes, sizeof(bytes)), WEFT_HELLO_VALID);
	cr_expect(found.credit == WEFT_CREDIT_NONE && found.features == 0x21 && !found.rejection);
	bytes[6] = 3;
	cr_expect_eq(weft_hello_decode(&found, bytes, sizeof(bytes)), WEFT_HELLO_MALFORMED);
	bytes[6] = 0;
	cr_expect_arr_eq(bytes, sound_bytes, sizeof(bytes));
}
