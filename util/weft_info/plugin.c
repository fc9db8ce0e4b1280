#include "plugin.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <rdma/fabric.h>

#include "config/as_rxm.h"
#include "config/params.h"
#include "findings.h"
#include "report.h"
#include "text.h"

#define PLUGIN_FILE "libweft-fi.so"

/* Of the providers with one name libfabric lists first the one that it uses, whose rank is 0. */
static bool provider_find(const char *name, unsigned rank, uint32_t *version)
{
	struct fi_info *providers, *found;

	if (fi_getinfo(fi_version(), NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers))
		return false;
	for (found = providers; found; found = found->next) {
		if (!strcasecmp(found->fabric_attr->prov_name, name) && !rank--)
			break;
	}
	if (found && version)
		*version = found->fabric_attr->prov_version;
	fi_freeinfo(providers);
	return found != NULL;
}

bool provider_is_known(const char *name, uint32_t *version)
{
	return provider_find(name, 0, version);
}

/* The plug-in's rank among the providers that are called ofi_rxm, or -1 if it is none of them. */
static int rank_as_rxm(void)
{
	uint32_t version;

	for (unsigned rank = 0; provider_find(WEFT_RXM_NAME, rank, &version); rank++) {
		if (weft_version_is_as_rxm(version))
			return (int)rank;
	}
	return -1;
}

const char *plugin_name(void)
{
	return !provider_is_known(WEFT_OWN_NAME, NULL) && weft_params_read_as_rxm() ? WEFT_RXM_NAME
										    : WEFT_OWN_NAME;
}

bool plugin_is_in_use(void)
{
	return provider_is_known(WEFT_OWN_NAME, NULL) || rank_as_rxm() == 0;
}

struct library {
	const char *name_start;
	const char *path;
};

static int match_library(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct library *library = argument;
	const char *name = strrchr(object->dlpi_name, '/');

	if (name && !strncmp(name + 1, library->name_start, strlen(library->name_start)))
		library->path = object->dlpi_name;
	return library->path != NULL;
}

static const char *loaded_library(const char *name_start)
{
	struct library library = { .name_start = name_start };

	dl_iterate_phdr(match_library, &library);
	return library.path;
}

/* libfabric tells its own directory only in the help for FI_PROVIDER_PATH. */
static const char *default_directory(void)
{
	const char *directory = "libfabric's own directory";
	struct fi_param *params;
	int count;

	if (fi_getparams(&params, &count))
		return directory;
	for (int i = 0; i < count; i++) {
		const char *tail = strstr(params[i].help_string, "(default: /");

		if (tail && !strcmp(params[i].name, "FI_PROVIDER_PATH")) {
			tail = strchr(tail, '/');
			directory = text_format("%.*s", (int)strcspn(tail, ")"), tail);
		}
	}
	fi_freeparams(params);
	return directory;
}

/* The first of the directories, which colons divide, that holds the plug-in. */
static const char *directory_with_plugin(const char *directories)
{
	char *rest = text_format("%s", directories), *directory, path[PATH_MAX];

	while ((directory = strsep(&rest, ":"))) {
		if (realpath(directory, path) &&
		    !access(text_format("%s/" PLUGIN_FILE, path), F_OK))
			return text_format("%s", path);
	}
	return NULL;
}

/* Where the plug-in lies relative to this program, once installed and in a build tree. */
static const char *likely_directories(void)
{
	char path[PATH_MAX], *own;

	if (!realpath("/proc/self/exe", path))
		return "";
	own = dirname(path);
	return text_format("%s/../" WEFT_PLUGIN_DIRECTORY ":%s/../..", own, own);
}

static void explain_unloadable(const char *directory)
{
	const char *path = text_format("%s/" PLUGIN_FILE, directory);
	const char *reason = dlopen(path, RTLD_NOW) ? "libfabric turned it down" : dlerror();

	findings_add(SEVERITY_ERROR, "plugin-unloadable",
		     text_format("%s is there but was not loaded: %s", path, reason),
		     "install what it lacks, or rebuild it for this machine; "
		     "FI_LOG_LEVEL=warn shows libfabric's side");
}

static void explain_absence(void)
{
	const char *searched = text_variable("FI_PROVIDER_PATH"), *directory;

	searched = searched ? searched + (*searched == '@') : "";
	if (!*searched)
		searched = default_directory();
	directory = directory_with_plugin(searched);
	if (directory) {
		explain_unloadable(directory);
		return;
	}
	directory = directory_with_plugin(likely_directories());
	findings_add(SEVERITY_ERROR, "plugin-not-found",
		     text_format("libfabric found no " PLUGIN_FILE " in %s", searched),
		     directory ? text_format("export FI_PROVIDER_PATH=%s", text_quote(directory))
			       : "set FI_PROVIDER_PATH to the directory that holds " PLUGIN_FILE);
}

static void explain_name(int rank)
{
	if (rank == 0)
		findings_add(
			SEVERITY_NOTE, "as-rxm",
			WEFT_PARAM_AS_RXM " is in force: ofi_weft answers as ofi_rxm, and "
					  "programs see neither its own name nor the real ofi_rxm",
			"set it for every process of the job or for none, and not for MPI; see "
			"fi_weft_consumers(7)");
	else
		findings_add(SEVERITY_ERROR, "as-rxm-outranked",
			     WEFT_PARAM_AS_RXM " is set, but libfabric prefers another ofi_rxm",
			     "put the directory of " PLUGIN_FILE " first in FI_PROVIDER_PATH, and "
			     "name no other ofi_rxm there with a +");
}

static const char *version_text(uint32_t version)
{
	return text_format("%u.%u", FI_MAJOR(version), FI_MINOR(version));
}

bool plugin_report(void)
{
	uint32_t version = 0;
	bool loaded = plugin_is_in_use() && provider_is_known(plugin_name(), &version);
	int rank = rank_as_rxm();

	if (rank == 0)
		version -= FI_VERSION(WEFT_RXM_MAJOR_OFFSET, 0);
	report_section("software", "Software", REPORT_RECORD);
	report_text("program_version", WEFT_VERSION);
	report_text("libfabric_version", version_text(fi_version()));
	report_text("libfabric", loaded_library("libfabric.so"));
	report_text("plugin_version", loaded ? version_text(version) : NULL);
	report_text("plugin", loaded ? loaded_library(PLUGIN_FILE) : NULL);
	report_text("answers_as", loaded ? plugin_name() : NULL);
	if (rank >= 0)
		explain_name(rank);
	else if (!loaded)
		explain_absence();
	return loaded;
}
