#include "world/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "world/wrapped.h"

struct line {
	struct line *previous;
	const struct sim_process *process;
	bool is_unconditional;
	char text[];
};

void (*sim_log_watcher)(const char *text);

static struct line *latest;
/* Set by fi_log_enabled: the next line is one that the user sees only at a matching log level. */
static bool is_conditional;

int __wrap_fi_log_enabled(const struct fi_provider *provider, enum fi_log_level level,
			  enum fi_log_subsys subsystem)
{
	return is_conditional = level == FI_LOG_WARN || sim_tracing;
}

void __wrap_fi_log(const struct fi_provider *provider, enum fi_log_level level,
		   enum fi_log_subsys subsystem, const char *function, int number,
		   const char *format, ...)
{
	bool is_unconditional = !is_conditional;
	char text[1024];
	va_list arguments;
	struct line *line;
	size_t length;

	is_conditional = false;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	length = strlen(text);
	if (length && text[length - 1] == '\n')
		text[--length] = '\0';
	sim_trace("%s: %s", level == FI_LOG_WARN ? "warns" : "logs", text);
	if (level != FI_LOG_WARN)
		return;
	line = sim_keep(sizeof(*line) + length + 1);
	line->previous = latest;
	line->process = sim_current;
	line->is_unconditional = is_unconditional;
	memcpy(line->text, text, length + 1);
	latest = line;
	if (sim_log_watcher)
		sim_log_watcher(text);
}

void sim_log_clear(void)
{
	latest = NULL;
}

static const struct line *search(const struct line *line, const struct sim_process *process,
				 const char *text)
{
	while (line && ((process && line->process != process) || !strstr(line->text, text)))
		line = line->previous;
	return line;
}

unsigned sim_log_count(const struct sim_process *process, const char *text)
{
	unsigned count = 0;

	for (const struct line *line = latest; (line = search(line, process, text));
	     line = line->previous)
		count++;
	return count;
}

unsigned sim_log_count_unconditional(const struct sim_process *process, const char *text)
{
	unsigned count = 0;

	for (const struct line *line = latest; (line = search(line, process, text));
	     line = line->previous)
		count += line->is_unconditional;
	return count;
}

const char *sim_log_find(const struct sim_process *process, const char *text)
{
	const struct line *line = search(latest, process, text);

	return line ? line->text : "";
}
