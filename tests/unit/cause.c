/* Causes: their error numbers and their words. */
#include "diag/cause.h"

#include <errno.h>
#include <string.h>

#include <criterion/criterion.h>
#include <infiniband/verbs.h>

Test(cause, each_has_an_error_and_words_of_its_own)
{
	for (int cause = FI_WEFT_OK + 1; cause <= FI_WEFT_NO_DEVICE; cause++) {
		cr_expect_gt(weft_cause_error(cause), 0, "cause %d", cause);
		for (int other = 0; other < cause; other++)
			cr_expect_str_neq(weft_cause_words(cause), weft_cause_words(other));
	}
	cr_expect_eq(weft_cause_error(0xff), FI_EOTHER);
}

Test(cause, details_survive_a_recast_and_appear_in_the_text)
{
	int cause = weft_cause_recast(weft_cause_make(FI_WEFT_BROKEN, IBV_WC_RETRY_EXC_ERR, EIO),
				      FI_WEFT_SILENT);
	char text[256];

	cr_expect_eq(weft_cause_error(cause), FI_ETIMEDOUT);
	cr_expect_eq(FI_WEFT_VERBS_STATUS(cause), IBV_WC_RETRY_EXC_ERR);
	cr_expect_eq(FI_WEFT_CORE_ERROR(cause), EIO);
	weft_cause_text(cause, text, sizeof(text));
	cr_expect(strstr(text, "transport retry counter exceeded"), "%s", text);
	cr_expect_eq(strlen(weft_cause_text(cause, text, 8)), 7);
}

Test(cause, a_limit_is_named)
{
	int cause = weft_cause_of_error(-EMFILE, FI_WEFT_BROKEN);

	cr_expect(strstr(weft_cause_words(cause), "RLIMIT_NOFILE"));
	cr_expect_eq(FI_WEFT_CAUSE(weft_cause_of_error(EPIPE, FI_WEFT_BROKEN)), FI_WEFT_BROKEN);
	cr_expect(weft_cause_is_limit(cause));
	cr_expect_not(weft_cause_is_limit(FI_WEFT_FIREWALLED));
	cr_expect_not(weft_cause_is_refusal(weft_cause_of_error(-ETIMEDOUT, FI_WEFT_BROKEN)));
	cr_expect(weft_cause_is_refusal(weft_cause_of_error(-ECONNREFUSED, FI_WEFT_BROKEN)));
}

/* Programs take that number to mean a message from an unknown sender, and read an address. */
Test(cause, only_an_unknown_sender_is_an_unavailable_address)
{
	for (int cause = FI_WEFT_OK; cause <= FI_WEFT_NO_DEVICE; cause++)
		cr_expect_eq(weft_cause_error(cause) == FI_EADDRNOTAVAIL,
			     cause == FI_WEFT_NO_SOURCE);
}
