#include "config/key_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "config/params.h"
#include "diag/log.h"
#include "util/macros.h"
#include "util/os.h"

#define WEFT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The most bytes at the ends of a raw key that are taken to be white space by chance. */
#define WEFT_KEY_CHANCE_SPACES 4

#define weft_key_refuse(error, flaw, ...) (snprintf(flaw, WEFT_KEY_FLAW_SIZE, __VA_ARGS__), error)

static bool weft_is_space(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Whether the bytes are printable ASCII and white space. Hardly any raw key is. */
static bool weft_is_text(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if ((bytes[i] < ' ' || bytes[i] > '~') && !weft_is_space(bytes[i]))
			return false;
	}
	return true;
}

/* Makes Windows' line ends like those of Unix. Returns the new size. */
static size_t weft_drop_returns(uint8_t *bytes, size_t size)
{
	size_t kept = 0;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != '\r')
			bytes[kept++] = bytes[i];
	}
	return kept;
}

/*
 * Hashes the contents, without what an editor or echo may have put around them. A raw key can begin
 * or end with such bytes by chance, so for its length they count.
 */
static int weft_key_make(struct weft_key *key, uint8_t *bytes, size_t size, char *flaw)
{
	const size_t mark = strlen(WEFT_BYTE_ORDER_MARK), whole = size;
	size_t length;

	if (size >= mark && !memcmp(bytes, WEFT_BYTE_ORDER_MARK, mark)) {
		bytes += mark;
		size -= mark;
	}
	for (; size && weft_is_space(*bytes); size--)
		bytes++;
	while (size && weft_is_space(bytes[size - 1]))
		size--;
	if (weft_is_text(bytes, size))
		length = size = weft_drop_returns(bytes, size);
	else
		length = weft_min(whole, size + WEFT_KEY_CHANCE_SPACES);
	if (length < WEFT_KEY_FILE_LEAST)
		return weft_key_refuse(
			-FI_EINVAL, flaw,
			"it is too short, with %zu bytes of the %d that a key needs. "
			"Fill it from /dev/urandom",
			length, WEFT_KEY_FILE_LEAST);
	if (sodium_init() < 0)
		return weft_key_refuse(-FI_EIO, flaw, "libsodium cannot start");
	crypto_generichash(key->bytes, sizeof(key->bytes), bytes, size, NULL, 0);
	key->is_set = true;
	return 0;
}

static int weft_key_load_file(struct weft_key *key, int fd, char *flaw)
{
	struct stat status;
	uint8_t *bytes;
	ssize_t size;
	int ret;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return weft_key_refuse(-FI_EINVAL, flaw, "it is not a regular file");
	if (status.st_mode & (S_IRGRP | S_IROTH | S_IWGRP | S_IWOTH))
		return weft_key_refuse(-FI_EACCES, flaw,
				       "it is %s by others, with mode %03o. Make a new key, in a "
				       "file with mode 600",
				       status.st_mode & (S_IRGRP | S_IROTH) ? "readable"
									    : "writable",
				       status.st_mode & ACCESSPERMS);
	if (status.st_size > WEFT_KEY_FILE_MOST)
		return weft_key_refuse(-FI_EINVAL, flaw, "it is too long, with more than %d bytes",
				       WEFT_KEY_FILE_MOST);
	bytes = weft_os_alloc((size_t)status.st_size + 1);
	if (!bytes)
		return weft_key_refuse(-FI_ENOMEM, flaw, "%s", strerror(ENOMEM));
	size = read(fd, bytes, (size_t)status.st_size);
	ret = size == status.st_size
		      ? weft_key_make(key, bytes, (size_t)size, flaw)
		      : weft_key_refuse(-FI_EIO, flaw, "%s",
					size < 0 ? strerror(errno) : "it is being rewritten");
	sodium_memzero(bytes, (size_t)status.st_size);
	weft_os_free(bytes);
	return ret;
}

int weft_key_load(struct weft_key *key, const char *value, char flaw[WEFT_KEY_FLAW_SIZE])
{
	char path[PATH_MAX];
	int fd, ret;

	*key = (struct weft_key){ 0 };
	if (weft_param_is_blank(value))
		return 0;
	if (!weft_param_trim(value, path, sizeof(path)))
		return weft_key_refuse(-FI_EINVAL, flaw, "%s", strerror(ENAMETOOLONG));
	/* O_NONBLOCK, so that a named pipe is refused and not waited for. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0) {
		ret = -errno;
		return weft_key_refuse(
			ret, flaw, "%s. %s", strerror(-ret),
			*path == '~' ? "Write its path without the ~"
				     : "Every process of the job must be able to read it");
	}
	ret = weft_key_load_file(key, fd, flaw);
	close(fd);
	return ret;
}

int weft_key_read(struct weft_key *key)
{
	const char *value = getenv(WEFT_PARAM_KEY_FILE);
	char flaw[WEFT_KEY_FLAW_SIZE], shown[256];
	int ret = weft_key_load(key, value, flaw);

	if (!ret)
		return 0;
	weft_param_trim(value, shown, sizeof(shown));
	for (char *at = shown; *at; at++) {
		if ((uint8_t)*at < ' ' || *at == '\x7f')
			*at = '?';
	}
	weft_log_always(FI_LOG_WARN, FI_LOG_DOMAIN, "cannot take the key from %s=\"%s\": %s\n",
			WEFT_PARAM_KEY_FILE, shown, flaw);
	return ret;
}

void weft_key_erase(struct weft_key *key)
{
	sodium_memzero(key, sizeof(*key));
}
