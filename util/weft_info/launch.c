#include "launch.h"

#include <string.h>
#include <unistd.h>

#include "config/as_rxm.h"
#include "config/params.h"
#include "report.h"
#include "text.h"

#define JOB "-n 2 ./program"

/* Puts one variable on a command line, in the way of some launcher. */
typedef const char *setting_format(const char *name, const char *value);

static const char *for_open_mpi(const char *name, const char *value)
{
	return text_format("-x %s=%s", text_quote(name), text_quote(value));
}

static const char *for_mpich(const char *name, const char *value)
{
	return text_format("-genv %s %s", text_quote(name), text_quote(value));
}

static const char *for_env(const char *name, const char *value)
{
	return text_format("%s=%s", text_quote(name), text_quote(value));
}

static const char *name_only(const char *name, const char *value)
{
	return text_quote(name);
}

/*
 * The variables that select provider, and libfabric's others as they are set here: processes on
 * other hosts inherit nothing unless the launcher is told.
 */
static const char *settings(const char *provider, setting_format *format, const char *separator)
{
	bool as_rxm = strstr(provider, WEFT_RXM_NAME);
	const char *words = format("FI_PROVIDER", provider);

	if (as_rxm || text_variable(WEFT_PARAM_AS_RXM))
		words = text_join(words, separator, format(WEFT_PARAM_AS_RXM, as_rxm ? "1" : "0"));
	for (char **entry = environ; *entry; entry++) {
		const char *name = text_format("%.*s", (int)strcspn(*entry, "="), *entry);

		if (!strncmp(name, "FI_", strlen("FI_")) && strcmp(name, "FI_PROVIDER") != 0 &&
		    strcmp(name, WEFT_PARAM_AS_RXM) != 0 && text_variable(name))
			words = text_join(words, separator, format(name, text_variable(name)));
	}
	return words;
}

/*
 * Messages take the ofi MTL. Open MPI refuses tcp unless it is named, and Debian's turns the ofi
 * components off.
 */
static const char *open_mpi_line(const char *provider, const char *windows)
{
	return text_format("mpirun %s --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include %s "
			   "%s " JOB,
			   settings(provider, for_open_mpi, " "), text_quote(provider), windows);
}

/*
 * Windows take the ofi BTL, and MPI_Win_allocate_shared needs osc sm. Only version 4.1 needs the
 * last option.
 */
static const char *windows_by_rma(const char *provider)
{
	return text_format(
		"--mca btl self,ofi --mca btl_ofi_mode 2 --mca btl_ofi_provider_include %s "
		"--mca osc rdma,sm --mca osc_rdma_btls ofi",
		text_quote(provider));
}

/*
 * For Open MPI 4.1. Over its ofi BTL, with any provider, dynamic windows hang between hosts, and a
 * compare-and-swap on a rank's own window crashes within one.
 */
#define WINDOWS_BY_MESSAGES "--mca btl self --mca osc pt2pt,sm"

static const char *mercury_line(const char *provider)
{
	return text_format("env %s ./program %s", settings(provider, for_env, " "),
			   text_quote(text_format("ofi+%s://", provider)));
}

static const char *gasnet_line(const char *provider)
{
	return text_format("env %s gasnetrun_ofi -E %s " JOB, settings(provider, for_env, " "),
			   settings(provider, name_only, ","));
}

void launch_report(const char *core)
{
	const char *own = text_format("%s;" WEFT_OWN_NAME, core);
	const char *rxm = text_format("%s;" WEFT_RXM_NAME, core);
	/* Mercury and GASNet know ofi_rxm over these cores only. */
	bool is_known = !strcmp(core, "tcp") || !strcmp(core, "verbs");

	report_section("launch", "Launch lines", REPORT_RECORD);
	report_text("open_mpi", open_mpi_line(own, windows_by_rma(own)));
	report_text("open_mpi_4", open_mpi_line(own, WINDOWS_BY_MESSAGES));
	report_text("mpich", text_format("mpiexec %s -genv MPIR_CVAR_CH4_NETMOD ofi " JOB,
					 settings(own, for_mpich, " ")));
	report_text("mercury", is_known ? mercury_line(rxm) : NULL);
	report_text("gasnet", is_known ? gasnet_line(rxm) : NULL);
	report_text("sandia_openshmem", text_format("env %s SHMEM_OFI_PROVIDER=%s oshrun " JOB,
						    settings(own, for_env, " "), text_quote(own)));
}
