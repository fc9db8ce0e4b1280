/* Lists of rails, as people type them. */
#include "config/rail_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/macros.h"

/* The entries as "core/name", each followed by a space. */
static const char *entries_of(const char *list)
{
	static char text[512];
	struct weft_rail_name entry;
	size_t used = 0;

	*text = '\0';
	while (weft_rail_name_next(&list, &entry))
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s/%s ",
					 entry.core ? entry.core : "", entry.name);
	return text;
}

Test(rail_names, every_spelling_gives_the_same_list)
{
	static const char *const spellings[] = {
		"ib1,tcp:eth0",     " ib1 , tcp:eth0 ",  "ib1 tcp:eth0",     "ib1;tcp:eth0",
		"ib1,tcp:eth0,",    ",ib1,,tcp:eth0",    "ib1,TCP:eth0\n",   "ib1\r\ntcp:eth0\r\n",
		"\"ib1,tcp:eth0\"", "'ib1', 'tcp:eth0'", "ib1,\ttcp : eth0", "ib1,tcp:\"eth0\"",
	};

	for (size_t i = 0; i < weft_count(spellings); i++)
		cr_expect_str_eq(entries_of(spellings[i]), "/ib1 tcp/eth0 ", "%s", spellings[i]);
}

Test(rail_names, only_a_core_is_taken_from_before_a_colon)
{
	cr_expect_str_eq(entries_of("eth0:1,verbs:mlx5_0:2,net:net1,network:a,tcp0,tcp:"),
			 "/eth0:1 verbs/mlx5_0:2 net/net1 /network:a /tcp0 tcp/ ");
}

Test(rail_names, words_for_nothing_name_no_rail)
{
	static const char *const nothing[] = { "",     " \n",      "\"\"", ",",
					       "none", "'None'\n", "off",  "0" };

	unsetenv("FI_OFI_WEFT_RAILS");
	for (size_t i = 0; i < weft_count(nothing); i++) {
		setenv("FI_OFI_WEFT_STANDBY_RAILS", nothing[i], 1);
		cr_expect_not(weft_rails_are_named(), "%s", nothing[i]);
	}
	setenv("FI_OFI_WEFT_STANDBY_RAILS", "tcp:none", 1);
	cr_expect(weft_rails_are_named());
}

Test(rail_names, any_bytes_give_printable_names_and_an_end)
{
	static const char alphabet[] = "tcp:,'\" \x1b\xff\x7f%\\";

	cr_expect_str_eq(entries_of("\x1b[2J\xc2\xa0%n"), "/\\x1b[2J\\xc2\\xa0%n ");
	for (int round = 0; round < 2000; round++) {
		char text[200] = "";
		const char *rest = text;
		struct weft_rail_name entry;
		size_t length = next_random() % sizeof(text), entries = 0;
		/* Some rounds draw from the end of the alphabet only, which makes long names. */
		size_t first = next_random() % (sizeof(alphabet) - 1);

		for (size_t i = 0; i < length; i++)
			text[i] = alphabet[first + next_random() % (sizeof(alphabet) - 1 - first)];
		while (weft_rail_name_next(&rest, &entry)) {
			cr_assert_leq(++entries, length);
			cr_assert(memchr(entry.name, '\0', sizeof(entry.name)));
			for (const char *byte = entry.name; *byte; byte++)
				cr_assert(*byte >= ' ' && *byte <= '~');
		}
		cr_assert_eq(rest, text + length);
	}
}
