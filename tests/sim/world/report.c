#include "world/report.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "world/process.h"

#define WATCHDOG_SECONDS 200

bool sim_tracing;

static char replay_line[256];

/* A sanitizer's runtime defines this. */
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

static void print_replay(void)
{
	if (write(STDERR_FILENO, replay_line, strlen(replay_line)) >= 0)
		replay_line[0] = '\0';
}

static void on_crash(int number)
{
	print_replay();
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_crashes(void)
{
	static bool done;
	struct sigaction before;

	if (done)
		return;
	done = true;
	sim_tracing |= getenv("SIM_TRACE") != NULL;
	/* libFuzzer has handlers of its own, which save the input. */
	if (sigaction(SIGABRT, NULL, &before) || before.sa_flags & SA_SIGINFO)
		return;
	signal(SIGABRT, on_crash);
	signal(SIGTERM, on_crash);
	signal(SIGVTALRM, on_crash);
	if (__sanitizer_set_death_callback)
		__sanitizer_set_death_callback(print_replay);
	else
		signal(SIGSEGV, on_crash);
}

void sim_watchdog_start(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = WATCHDOG_SECONDS }, NULL);
}

static void on_failure(const char *message)
{
	sim_print("FAILED: %s", message);
	print_replay();
	abort();
}

void sim_report_open(const char *replay)
{
	snprintf(replay_line, sizeof(replay_line), "To replay: SIM_TRACE=1 %s\n", replay);
	failure_handler = on_failure;
	catch_crashes();
	sim_watchdog_start();
}

void sim_report_close(void)
{
	replay_line[0] = '\0';
}

void sim_print(const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%12.6f %-6s %s\n", (double)(sim_now - SIM_EPOCH) / WEFT_SECOND,
		sim_current ? sim_current->name : "", text);
}
