#include "diag/cause.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#include "util/fi_compat.h"
#include "util/macros.h"

static const struct weft_reason {
	int error;
	const char *words;
} weft_reasons[] = {
	[FI_WEFT_OK] = { 0, "success" },
	[FI_WEFT_TRUNCATED] = { FI_ETRUNC, "the message is longer than the receive buffer" },
	[FI_WEFT_CANCELED] = { FI_ECANCELED, "canceled" },
	[FI_WEFT_NO_MATCH] = { FI_ENOMSG, "no message matches" },
	[FI_WEFT_NO_SOURCE] = { FI_EADDRNOTAVAIL, "the sender is not in the address vector" },
	[FI_WEFT_REFUSED] = { FI_ECONNREFUSED,
			      "every dial was refused (FI_OFI_WEFT_DIAL_TIMEOUT)" },
	[FI_WEFT_SILENT] = { FI_ETIMEDOUT,
			     "nothing was acknowledged in time (FI_OFI_WEFT_SILENCE_TIMEOUT)" },
	[FI_WEFT_RESTARTED] = { FI_ECONNRESET, "restarted: another process has its address" },
	[FI_WEFT_FORGOTTEN] = { FI_ECONNRESET, "one side gave the other up" },
	[FI_WEFT_CLOSED] = { FI_ESHUTDOWN, "it closed its endpoint" },
	[FI_WEFT_GAP] = { FI_ECONNRESET, "earlier completed sends to it were abandoned" },
	[FI_WEFT_VERSION] = { FI_ENOPROTOOPT,
			      "it speaks another protocol, or another version of this one" },
	[FI_WEFT_ALIAS] = { FI_EHOSTUNREACH,
			    "the address leads nowhere, and several live peers go by it" },
	[FI_WEFT_PROTOCOL] = { FI_EIO, "it sent a malformed packet" },
	[FI_WEFT_BROKEN] = { FI_ECONNABORTED, "the connection broke" },
	[FI_WEFT_BAD_KEY] = { FI_ENOKEY, "no memory region has that key" },
	[FI_WEFT_BAD_RANGE] = { FI_EACCES, "the range lies outside the memory region" },
	[FI_WEFT_BAD_ACCESS] = { FI_EACCES,
				 "the endpoint or its region does not permit that access" },
	[FI_WEFT_NO_MEMORY] = { FI_ENOMEM, "out of memory" },
	[FI_WEFT_NO_DESCRIPTORS] = { FI_EMFILE,
				     "out of file descriptors (RLIMIT_NOFILE, ulimit -n)" },
	[FI_WEFT_NO_LOCKED_MEMORY] = { FI_ENOMEM,
				       "out of lockable memory (RLIMIT_MEMLOCK, ulimit -l)" },
	[FI_WEFT_NO_QUEUE_SPACE] = { FI_ENOSPC, "too many connections for the device's completion "
						"queue (FI_OFI_WEFT_CORE_CQ_SIZE)" },
	[FI_WEFT_FIREWALLED] = { WEFT_EFIREWALLADDR,
				 "it may not be dialed (FI_FIREWALL_ADDR), and has not dialed" },
	[FI_WEFT_NO_DEVICE] = { FI_ENODEV, "this process's RDMA device is gone" },
	[FI_WEFT_DEVICE_MEMORY] = { FI_EFAULT, "a copy to or from GPU memory failed, on one side" },
	[FI_WEFT_KEY_MISMATCH] = { FI_EKEYREJECTED,
				   "the keys do not match (FI_OFI_WEFT_KEY_FILE)" },
	[FI_WEFT_CORRUPT] = { FI_ECRC, "data arrives damaged (FI_OFI_WEFT_CHECKSUM)" },
};

static const struct weft_reason *weft_reason_of(int cause)
{
	static const struct weft_reason unknown = { FI_EOTHER, "unknown cause" };
	size_t reason = FI_WEFT_CAUSE(cause);

	return reason < weft_count(weft_reasons) ? &weft_reasons[reason] : &unknown;
}

int weft_cause_of_error(int error, enum fi_weft_cause otherwise)
{
	error = abs(error);
	if (error == EMFILE || error == ENFILE)
		return weft_cause_make(FI_WEFT_NO_DESCRIPTORS, 0, error);
	return weft_cause_make(error == ENOMEM ? FI_WEFT_NO_MEMORY : otherwise, 0, error);
}

bool weft_cause_is_limit(int cause)
{
	return FI_WEFT_CAUSE(cause) >= FI_WEFT_NO_MEMORY &&
	       FI_WEFT_CAUSE(cause) <= FI_WEFT_NO_QUEUE_SPACE;
}

bool weft_cause_is_refusal(int cause)
{
	int error = FI_WEFT_CORE_ERROR(cause);

	return error == ECONNREFUSED || error == ENOPROTOOPT ||
	       FI_WEFT_CAUSE(cause) == FI_WEFT_PROTOCOL ||
	       FI_WEFT_CAUSE(cause) == FI_WEFT_KEY_MISMATCH;
}

bool weft_cause_is_no_route(int cause)
{
	int error = FI_WEFT_CORE_ERROR(cause);

	return error == EHOSTUNREACH || error == EHOSTDOWN || error == ENETUNREACH ||
	       error == ENETDOWN || error == EADDRNOTAVAIL;
}

int weft_cause_error(int cause)
{
	return weft_reason_of(cause)->error;
}

const char *weft_cause_words(int cause)
{
	return weft_reason_of(cause)->words;
}

static const char *weft_core_error_words(int cause)
{
	int error = FI_WEFT_CORE_ERROR(cause);

	if (cause == WEFT_CAUSE_OTHER_KEY)
		return "it has another key";
	if (cause == WEFT_CAUSE_PEER_HAS_NO_KEY)
		return "it has no key";
	if (cause == WEFT_CAUSE_WE_HAVE_NO_KEY)
		return "it has a key, and this process has none";
	if (cause == WEFT_CAUSE_STALE_PROOF)
		return "its proof is replayed, forged or too late";
	if (error == EBADMSG)
		return "the key's handshake was damaged on its way";
	if (cause == WEFT_CAUSE_PEER_SAW_DAMAGE)
		return "the peer has found it so";
	if (error == EMSGSIZE)
		return "it connects, but long packets do not arrive; check the MTU";
	if (error == EPROTOTYPE)
		return "it runs libfabric's own ofi_rxm, not ofi_weft";
	return error == EBUSY ? "it is busy, or not yet enabled" : fi_strerror(error);
}

char *weft_cause_text(int cause, char *text, size_t size)
{
	int status = FI_WEFT_VERBS_STATUS(cause), error = FI_WEFT_CORE_ERROR(cause);

	snprintf(text, size, "%s%s%s%s%s", weft_cause_words(cause), status ? ": " : "",
		 status ? ibv_wc_status_str((enum ibv_wc_status)status) : "", error ? ": " : "",
		 error ? weft_core_error_words(cause) : "");
	return text;
}
