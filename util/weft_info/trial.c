#include "trial.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "text.h"

#define PATIENCE_MS 10000
#define SHM_VARIABLE "FI_OFI_WEFT_SHM"

static uint64_t resident_bytes(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	uint64_t kibibytes = 0;
	char line[256];

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "RssAnon:", strlen("RssAnon:")))
			kibibytes = strtoull(line + strlen("RssAnon:"), NULL, 10);
	}
	fclose(status);
	return kibibytes << 10;
}

static uint64_t open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	uint64_t count = 0;

	if (!directory)
		return 0;
	for (const struct dirent *entry; (entry = readdir(directory));)
		count += entry->d_name[0] != '.';
	closedir(directory);
	return count - 1;
}

bool trial_step(struct trial *trial, const char *call, ssize_t ret)
{
	if (ret < 0) {
		trial->error = (int)-ret;
		trial->failure = text_format("%s: %s", call, fi_strerror(trial->error));
	}
	return ret >= 0;
}

#define STEP(call, ...) TRIAL_STEP(trial, call, __VA_ARGS__)

static bool open_endpoint(struct trial *trial, struct fi_info *offer,
			  const struct trial_objects *own, struct fid_ep **ep)
{
	return STEP(fi_endpoint, own->domain, offer, ep, NULL) &&
	       STEP(fi_ep_bind, *ep, &own->av->fid, 0) &&
	       STEP(fi_ep_bind, *ep, &own->cq->fid, FI_TRANSMIT | FI_RECV) && STEP(fi_enable, *ep);
}

bool trial_open(struct trial *trial, struct fi_info *offer, struct trial_objects *own)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };

	return STEP(fi_fabric, offer->fabric_attr, &own->fabric, NULL) &&
	       STEP(fi_domain, own->fabric, offer, &own->domain, NULL) &&
	       STEP(fi_av_open, own->domain, &av_attr, &own->av, NULL) &&
	       STEP(fi_cq_open, own->domain, &cq_attr, &own->cq, NULL) &&
	       open_endpoint(trial, offer, own, &own->ep);
}

/* The provider reads the variable when a domain opens. The launch lines need it as it was. */
static bool open_without_shared_memory(struct trial *trial, struct fi_info *offer,
				       struct trial_objects *own)
{
	const char *given = getenv(SHM_VARIABLE), *kept = given ? text_format("%s", given) : NULL;
	bool opened;

	setenv(SHM_VARIABLE, "0", 1);
	opened = trial_open(trial, offer, own);
	if (kept)
		setenv(SHM_VARIABLE, kept, 1);
	else
		unsetenv(SHM_VARIABLE);
	return opened;
}

static void close_objects(struct trial_objects *own)
{
	/* Each object begins with its fid. */
	void *fids[] = { own->ep, own->cq, own->av, own->domain, own->fabric };

	for (size_t i = 0; i < sizeof(fids) / sizeof(*fids); i++) {
		if (fids[i])
			fi_close(fids[i]);
	}
}

bool trial_await(struct trial *trial, const struct trial_objects *own)
{
	struct fi_cq_err_entry error = { 0 };
	struct fi_cq_entry entry;
	ssize_t ret = fi_cq_sread(own->cq, &entry, 1, NULL, PATIENCE_MS);

	if (ret != -FI_EAVAIL || fi_cq_readerr(own->cq, &error, 0) != 1)
		return trial_step(trial, "fi_cq_sread", ret == -FI_EAGAIN ? -FI_ETIMEDOUT : ret);
	trial->error = error.err;
	trial->cause = FI_WEFT_CAUSE(error.prov_errno);
	trial->failure = text_format(
		"%s", fi_cq_strerror(own->cq, error.prov_errno, error.err_data, NULL, 0));
	return false;
}

struct trial trial_run(struct fi_info *offer)
{
	struct trial result = { 0 }, *trial = &result;
	uint64_t sent = (uint64_t)getpid(), received = 0, before = resident_bytes(), after;
	struct trial_objects own = { 0 };
	struct fid_ep *receiver = NULL;
	char name[FI_NAME_MAX];
	size_t size = sizeof(name);
	fi_addr_t destination;
	bool opened = open_without_shared_memory(trial, offer, &own);

	/* A process of a job usually has one endpoint. The estimate adds its connections. */
	result.descriptors = open_descriptors();
	if (opened && open_endpoint(trial, offer, &own, &receiver) &&
	    STEP(fi_getname, &receiver->fid, name, &size) &&
	    STEP(fi_av_insert, own.av, name, 1, &destination, 0, NULL) &&
	    STEP(fi_recv, receiver, &received, sizeof(received), NULL, FI_ADDR_UNSPEC, NULL) &&
	    STEP(fi_send, own.ep, &sent, sizeof(sent), NULL, destination, NULL) &&
	    trial_await(trial, &own) && trial_await(trial, &own) && received != sent)
		result.failure = "the message arrived changed";
	after = resident_bytes();
	result.resident = after > before ? after - before : 0;
	if (receiver)
		fi_close(&receiver->fid);
	close_objects(&own);
	return result;
}
