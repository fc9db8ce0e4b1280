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

struct objects {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *sender, *receiver;
	fi_addr_t destination;
	uint64_t sent, received;
};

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

static bool step(struct trial *trial, const char *call, ssize_t ret)
{
	if (ret < 0) {
		trial->error = (int)-ret;
		trial->failure = text_format("%s: %s", call, fi_strerror(trial->error));
	}
	return ret >= 0;
}

#define STEP(call, ...) step(trial, #call, call(__VA_ARGS__))

static bool open_endpoint(struct trial *trial, struct fi_info *offer, const struct objects *own,
			  struct fid_ep **ep)
{
	return STEP(fi_endpoint, own->domain, offer, ep, NULL) &&
	       STEP(fi_ep_bind, *ep, &own->av->fid, 0) &&
	       STEP(fi_ep_bind, *ep, &own->cq->fid, FI_TRANSMIT | FI_RECV) && STEP(fi_enable, *ep);
}

static bool open_objects(struct trial *trial, struct fi_info *offer, struct objects *own)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	char name[FI_NAME_MAX];
	size_t size = sizeof(name);

	return STEP(fi_fabric, offer->fabric_attr, &own->fabric, NULL) &&
	       STEP(fi_domain, own->fabric, offer, &own->domain, NULL) &&
	       STEP(fi_av_open, own->domain, &av_attr, &own->av, NULL) &&
	       STEP(fi_cq_open, own->domain, &cq_attr, &own->cq, NULL) &&
	       open_endpoint(trial, offer, own, &own->sender) &&
	       open_endpoint(trial, offer, own, &own->receiver) &&
	       STEP(fi_getname, &own->receiver->fid, name, &size) &&
	       STEP(fi_av_insert, own->av, name, 1, &own->destination, 0, NULL);
}

static void close_objects(struct objects *own)
{
	/* Each object begins with its fid. */
	void *fids[] = { own->sender, own->receiver, own->cq, own->av, own->domain, own->fabric };

	for (size_t i = 0; i < sizeof(fids) / sizeof(*fids); i++) {
		if (fids[i])
			fi_close(fids[i]);
	}
}

static bool await_completion(struct trial *trial, struct fid_cq *cq)
{
	struct fi_cq_err_entry error = { 0 };
	struct fi_cq_entry entry;
	ssize_t ret = fi_cq_sread(cq, &entry, 1, NULL, PATIENCE_MS);

	if (ret != -FI_EAVAIL || fi_cq_readerr(cq, &error, 0) != 1)
		return step(trial, "fi_cq_sread", ret == -FI_EAGAIN ? -FI_ETIMEDOUT : ret);
	trial->error = error.err;
	trial->cause = FI_WEFT_CAUSE(error.prov_errno);
	trial->failure =
		text_format("%s", fi_cq_strerror(cq, error.prov_errno, error.err_data, NULL, 0));
	return false;
}

struct trial trial_run(struct fi_info *offer)
{
	struct trial result = { 0 }, *trial = &result;
	struct objects own = { .sent = (uint64_t)getpid() };
	uint64_t before = resident_bytes(), after;

	if (open_objects(trial, offer, &own) &&
	    STEP(fi_recv, own.receiver, &own.received, sizeof(own.received), NULL, FI_ADDR_UNSPEC,
		 NULL) &&
	    STEP(fi_send, own.sender, &own.sent, sizeof(own.sent), NULL, own.destination, NULL) &&
	    await_completion(trial, own.cq) && await_completion(trial, own.cq) &&
	    own.received != own.sent)
		result.failure = "the message arrived changed";
	after = resident_bytes();
	result.resident = after > before ? after - before : 0;
	/* A process of a job usually has one endpoint. */
	if (own.receiver && !fi_close(&own.receiver->fid))
		own.receiver = NULL;
	result.descriptors = open_descriptors();
	close_objects(&own);
	return result;
}
