#include "key.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "environment.h"

#define KEYS 4

const char *key_file(const void *bytes, size_t size, mode_t mode)
{
	int file = memfd_create("key", MFD_CLOEXEC);
	static char path[64];

	must_system(file);
	check_equal(write(file, bytes, size), size);
	must_system(fchmod(file, mode));
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)getpid(), file);
	return path;
}

/* The simulator opens thousands of worlds, so each key has only one file. */
void use_key(const char *text)
{
	static struct {
		const char *text;
		char path[64];
	} keys[KEYS];
	size_t i = 0;

	if (!text) {
		set_parameter("KEY_FILE", NULL);
		return;
	}
	while (keys[i].text && strcmp(keys[i].text, text) != 0)
		check(++i < KEYS);
	if (!keys[i].text)
		snprintf(keys[i].path, sizeof(keys[i].path), "%s",
			 key_file(text, strlen(text), 0600));
	keys[i].text = text;
	set_parameter("KEY_FILE", keys[i].path);
}
