#include "peer/trace.h"

#include <stdarg.h>
#include <stdio.h>

#include "peer/op.h"

#define WEFT_TRACE_SIZE 512

void weft_trace_line(const struct weft_endpoint *endpoint, const struct weft_peer *peer,
		     const char *function, int line, const char *format, ...)
{
	char own[WEFT_ADDR_TEXT], other[WEFT_ADDR_TEXT], text[WEFT_TRACE_SIZE];
	va_list arguments;

	weft_worker_defer_thread_cancel(endpoint->worker);
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fi_log(&weft_provider, FI_LOG_DEBUG, FI_LOG_EP_DATA, function, line, "%s%s%s: %s\n",
	       weft_addr_text(&endpoint->name, own), peer ? ", peer " : "",
	       peer ? weft_addr_text(&peer->address, other) : "", text);
}

const char *weft_trace_outcome(int cause)
{
	if (cause == WEFT_DISCARDED)
		return "discarded";
	return cause ? weft_cause_words(cause) : "success";
}
