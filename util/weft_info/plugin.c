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

#include "findings.h"
#include "report.h"
#include "text.h"

#define PLUGIN_FILE "libweft-fi.so"

bool provider_is_known(const char *name, uint32_t *version)
{
	struct fi_info *providers, *found;

	if (fi_getinfo(fi_version(), NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &providers))
		return false;
	for (found = providers; found && strcasecmp(found->fabric_attr->prov_name, name) != 0;)
		found = found->next;
	if (found && version)
		*version = found->fabric_attr->prov_version;
	fi_freeinfo(providers);
	return found != NULL;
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

static const char *version_text(uint32_t version)
{
	return text_format("%u.%u", FI_MAJOR(version), FI_MINOR(version));
}

bool plugin_report(void)
{
	uint32_t version = 0;
	bool loaded = provider_is_known(PROVIDER_NAME, &version);

	report_section("software", "Software", REPORT_RECORD);
	report_text("program_version", WEFT_VERSION);
	report_text("libfabric_version", version_text(fi_version()));
	report_text("libfabric", loaded_library("libfabric.so"));
	report_text("plugin_version", loaded ? version_text(version) : NULL);
	report_text("plugin", loaded ? loaded_library(PLUGIN_FILE) : NULL);
	if (!loaded)
		explain_absence();
	return loaded;
}
