#include "words.h"

#include <inttypes.h>
#include <string.h>

/*
 * Open MPI and MPICH both put the user's tag into the low 31 bits. The next is the sign of Open
 * MPI's own tags, and the bit by which MPICH tells a communicator's collectives from its messages.
 */
#define MPI_TAG_BITS 0x7fffffffU
#define MPI_COLLECTIVE_BIT 0x80000000U

struct words say(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

struct words say_printable(const char *text)
{
	json_t *string = printable(text, strlen(text));
	struct words words = say("%s", json_string_value(string));

	json_decref(string);
	return words;
}

struct words say_time(double seconds)
{
	if (seconds < 99.5)
		return say("%.*fs", seconds < 9.95, seconds);
	if (seconds < 99.5 * 60)
		return say("%.0fm", seconds / 60);
	return seconds < 99.5 * 3600 ? say("%.0fh", seconds / 3600) : say("%.0fd", seconds / 86400);
}

struct words say_amount(double amount)
{
	const char *prefix = " kMGTPE";

	for (; amount >= 999.5 && prefix[1]; prefix++)
		amount /= 1000;
	return *prefix == ' ' ? say("%.0f", amount) : say("%.*f%c", amount < 9.95, amount, *prefix);
}

struct words say_count(double count, const char *one, const char *many)
{
	return say("%.0f %s", count, count == 1 ? one : many);
}

bool is_collective(const json_t *tagged)
{
	return bits_of(tagged, "tag") & ~bits_of(tagged, "ignore") & MPI_COLLECTIVE_BIT;
}

struct words say_mpi_tag(const json_t *tagged)
{
	if (!has(tagged, "tag"))
		return say("-");
	if (is_collective(tagged))
		return say("collective");
	if ((bits_of(tagged, "ignore") & MPI_TAG_BITS) == MPI_TAG_BITS)
		return say("any");
	return say("%" PRIu64, bits_of(tagged, "tag") & MPI_TAG_BITS);
}

struct words say_tag(const json_t *tagged, bool is_mpi)
{
	uint64_t tag = bits_of(tagged, "tag"), ignore = bits_of(tagged, "ignore");

	if (!has(tagged, "tag"))
		return say("no tag");
	if (ignore == UINT64_MAX)
		return say("any tag");
	if (is_mpi)
		return say("tag 0x%" PRIx64 " (MPI %s%s)", tag, is_collective(tagged) ? "" : "tag ",
			   say_mpi_tag(tagged).text);
	return ignore ? say("tag 0x%" PRIx64 " (ignoring 0x%" PRIx64 ")", tag, ignore)
		      : say("tag 0x%" PRIx64, tag);
}
