#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "config/key_file.h"
#include "fakes.h"
#include "util/macros.h"

#define TEXT "0123456789abcdef"

static char flaw[WEFT_KEY_FLAW_SIZE];

/* format makes the variable's value of the file's number. */
static int load_as(struct weft_key *key, const char *format, const void *bytes, size_t size,
		   mode_t mode)
{
	int file = memfd_create("key", MFD_CLOEXEC), ret;
	char value[64];

	cr_assert_eq(write(file, bytes, size), (ssize_t)size);
	cr_assert_eq(fchmod(file, mode), 0);
	snprintf(value, sizeof(value), format, file);
	ret = weft_key_load(key, value, flaw);
	close(file);
	cr_expect_eq(key->is_set, !ret);
	cr_expect_eq(fakes.live_blocks, 0);
	return ret;
}

static int load(struct weft_key *key, const void *bytes, size_t size)
{
	return load_as(key, "/proc/self/fd/%d", bytes, size, 0600);
}

static bool same(const struct weft_key *a, const struct weft_key *b)
{
	return !memcmp(a->bytes, b->bytes, WEFT_KEY_SIZE);
}

Test(key_file, is_the_same_however_it_was_saved)
{
	const char *const forms[] = { TEXT "\n", TEXT "\r\n", TEXT "\n\n", " " TEXT " \n",
				      "\xef\xbb\xbf" TEXT "\r\n" };
	struct weft_key plain, key;

	cr_assert_eq(load(&plain, TEXT, strlen(TEXT)), 0);
	for (size_t i = 0; i < weft_count(forms); i++) {
		cr_assert_eq(load(&key, forms[i], strlen(forms[i])), 0);
		cr_expect(same(&key, &plain), "form %zu", i);
	}
	cr_assert_eq(load_as(&key, " \"/proc/self/fd/%d\"\r", TEXT, strlen(TEXT), 0400), 0);
	cr_expect(same(&key, &plain));
}

Test(key_file, of_several_lines_is_the_same_with_either_line_end)
{
	const char unix_lines[] = TEXT "\n" TEXT "\n", windows_lines[] = TEXT "\r\n" TEXT "\r\n";
	struct weft_key first, second;

	cr_assert_eq(load(&first, unix_lines, strlen(unix_lines)), 0);
	cr_assert_eq(load(&second, windows_lines, strlen(windows_lines)), 0);
	cr_expect(same(&first, &second));
}

/* Some of them begin or end with a byte that is white space. */
Test(key_file, of_16_random_bytes_is_good_and_every_byte_counts)
{
	for (int round = 0; round < 1000; round++) {
		uint8_t bytes[WEFT_KEY_FILE_LEAST + 1];
		struct weft_key key, other;

		for (size_t i = 0; i < WEFT_KEY_FILE_LEAST; i++)
			bytes[i] = (uint8_t)next_random();
		bytes[WEFT_KEY_FILE_LEAST] = '\n';
		cr_assert_eq(load(&key, bytes, WEFT_KEY_FILE_LEAST), 0, "%s", flaw);
		cr_assert_eq(load(&other, bytes, sizeof(bytes)), 0);
		cr_assert(same(&key, &other));
		bytes[round % WEFT_KEY_FILE_LEAST] ^= 0x80;
		cr_assert_eq(load(&other, bytes, WEFT_KEY_FILE_LEAST), 0);
		cr_assert_not(same(&key, &other));
	}
}

Test(key_file, that_is_short_or_huge_is_refused)
{
	const char *const forms[] = { "", "\n", "0123456789abcde", "0123456789abcde\n",
				      "\x01                       " };
	static char huge[WEFT_KEY_FILE_MOST + 1];
	struct weft_key key;

	for (size_t i = 0; i < weft_count(forms); i++) {
		cr_expect_eq(load(&key, forms[i], strlen(forms[i])), -FI_EINVAL, "form %zu", i);
		cr_expect(strstr(flaw, "too short"));
	}
	cr_expect_eq(load(&key, huge, sizeof(huge)), -FI_EINVAL);
	cr_expect(strstr(flaw, "too long"));
}

Test(key_file, that_is_open_to_others_is_refused)
{
	const mode_t modes[] = { 0640, 0604, 0620, 0602 };
	struct weft_key key;

	for (size_t i = 0; i < weft_count(modes); i++) {
		cr_expect_eq(load_as(&key, "/proc/self/fd/%d", TEXT, strlen(TEXT), modes[i]),
			     -FI_EACCES);
		cr_expect(strstr(flaw, i < 2 ? "readable by others" : "writable by others"));
	}
}

Test(key_file, that_is_none_is_refused_and_a_blank_variable_is_no_key)
{
	struct weft_key key;

	cr_expect_eq(weft_key_load(&key, "/no/such/key", flaw), -FI_ENOENT);
	cr_expect_eq(weft_key_load(&key, "~/job.key", flaw), -FI_ENOENT);
	cr_expect(strstr(flaw, "without the ~"));
	cr_expect_eq(weft_key_load(&key, "/dev/urandom", flaw), -FI_EINVAL);
	cr_expect_eq(weft_key_load(&key, "/", flaw), -FI_EINVAL);
	cr_expect(!weft_key_load(&key, NULL, flaw) && !key.is_set);
	cr_expect(!weft_key_load(&key, "", flaw) && !key.is_set);
	cr_expect(!weft_key_load(&key, " \"\"\n", flaw) && !key.is_set);
}
