#include "launch.h"

#include <string.h>
#include <unistd.h>

#include "report.h"
#include "text.h"

#define JOB "-n 2 ./program"

/* Ranks on other hosts inherit nothing unless the launcher is told. */
static const char *exports(const char *provider, const char *option, const char *joint)
{
	const char *words = text_format("%s FI_PROVIDER%s%s", option, joint, text_quote(provider));

	for (char **entry = environ; *entry; entry++) {
		const char *name = text_format("%.*s", (int)strcspn(*entry, "="), *entry);

		if (!strncmp(name, "FI_", strlen("FI_")) && strcmp(name, "FI_PROVIDER") != 0 &&
		    text_variable(name))
			words = text_format("%s %s %s%s%s", words, option, text_quote(name), joint,
					    text_quote(text_variable(name)));
	}
	return words;
}

void launch_report(const char *provider)
{
	report_section("launch", "Launch lines", REPORT_RECORD);
	/* Open MPI refuses tcp unless it is named, and Debian's turns the ofi components off. */
	report_text("open_mpi", text_format("mpirun %s --mca pml cm --mca mtl ofi "
					    "--mca mtl_ofi_provider_include %s " JOB,
					    exports(provider, "-x", "="), text_quote(provider)));
	report_text("mpich", text_format("mpiexec %s -genv MPIR_CVAR_CH4_NETMOD ofi " JOB,
					 exports(provider, "-genv", " ")));
}
