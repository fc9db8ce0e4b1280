/* Sends and receives. A message waits for a receive, as a card retries until there is one. */
#include <stdlib.h>
#include <string.h>

#include "null.h"

/* Ends a message, which its sender hears of if it asked to, or if it failed. */
static void finish(struct null_item *message, int error)
{
	struct null_endpoint *sender = null_endpoint_of(message->fid);

	message->error = error;
	if (message->entry.flags || (error && message->entry.op_context))
		null_queue_push(sender->transmit_cq, message);
	else
		free(message);
}

static void deliver(struct null_endpoint *receiver)
{
	while (!STAILQ_EMPTY(&receiver->messages) && !STAILQ_EMPTY(&receiver->receives)) {
		struct null_item *message = null_items_pop(&receiver->messages);
		struct null_item *receive = null_items_pop(&receiver->receives);
		struct null_endpoint *sender = null_endpoint_of(message->fid);

		if (message->size > receive->entry.len)
			receive->error = FI_ETRUNC;
		else
			memcpy(receive->entry.buf, message->bytes, message->size);
		receive->entry.len = message->size;
		null_queue_push(sender->peer->receive_cq, receive);
		finish(message, 0);
	}
}

/* Cancels the endpoint's own receives, and the messages that are on their way to it. */
void null_messages_flush(struct null_endpoint *endpoint)
{
	struct null_items others = STAILQ_HEAD_INITIALIZER(others);
	struct null_items *messages = &endpoint->receiver->messages;
	struct null_item *item;

	while ((item = null_items_pop(&endpoint->receives))) {
		item->error = FI_ECANCELED;
		if (endpoint->receive_cq)
			null_queue_push(endpoint->receive_cq, item);
		else
			free(item);
	}
	while (endpoint->peer && (item = null_items_pop(messages))) {
		if (item->fid == &endpoint->peer->ep.fid)
			finish(item, FI_ECANCELED);
		else
			STAILQ_INSERT_TAIL(&others, item, next);
	}
	STAILQ_CONCAT(messages, &others);
}

static ssize_t null_recv(struct fid_ep *ep, void *buffer, size_t size, void *descriptor,
			 fi_addr_t source, void *context)
{
	struct null_endpoint *receiver = null_endpoint_of(&ep->fid);
	struct null_item *receive = null_allocate(sizeof(*receive));

	receive->entry = (struct fi_cq_data_entry){ context, FI_MSG | FI_RECV, size, buffer, 0 };
	pthread_mutex_lock(&null_lock);
	STAILQ_INSERT_TAIL(&receiver->receives, receive, next);
	deliver(receiver);
	pthread_mutex_unlock(&null_lock);
	return 0;
}

static ssize_t post(struct fid_ep *ep, const struct iovec *parts, size_t count, void *context,
		    bool completes)
{
	struct null_endpoint *sender = null_endpoint_of(&ep->fid), *peer;
	struct null_item *message;
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += parts[i].iov_len;
	message = null_allocate(sizeof(*message) + size);
	for (size_t i = 0; i < count; message->size += parts[i++].iov_len)
		memcpy(message->bytes + message->size, parts[i].iov_base, parts[i].iov_len);
	message->fid = &ep->fid;
	message->entry.op_context = context;
	message->entry.flags = completes ? FI_MSG | FI_SEND : 0;

	pthread_mutex_lock(&null_lock);
	peer = sender->peer;
	if (peer) {
		STAILQ_INSERT_TAIL(&peer->receiver->messages, message, next);
		deliver(peer->receiver);
	} else {
		finish(message, FI_ECANCELED);
	}
	pthread_mutex_unlock(&null_lock);
	return 0;
}

static ssize_t null_sendmsg(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags)
{
	return post(ep, message->msg_iov, message->iov_count, message->context,
		    !null_endpoint_of(&ep->fid)->selective || flags & FI_COMPLETION);
}

static ssize_t null_sendv(struct fid_ep *ep, const struct iovec *parts, void **descriptors,
			  size_t count, fi_addr_t destination, void *context)
{
	const struct fi_msg message = { .msg_iov = parts, .iov_count = count, .context = context };

	return null_sendmsg(ep, &message, null_endpoint_of(&ep->fid)->op_flags);
}

static ssize_t null_send(struct fid_ep *ep, const void *buffer, size_t size, void *descriptor,
			 fi_addr_t destination, void *context)
{
	return null_sendv(ep, &(struct iovec){ (void *)buffer, size }, NULL, 1, 0, context);
}

static ssize_t null_inject(struct fid_ep *ep, const void *buffer, size_t size,
			   fi_addr_t destination)
{
	if (size > NULL_INJECT_SIZE)
		return -FI_EMSGSIZE;
	return post(ep, &(struct iovec){ (void *)buffer, size }, 1, NULL, false);
}

struct fi_ops_msg null_message_ops = { .size = sizeof(struct fi_ops_msg),
				       .recv = null_recv,
				       .send = null_send,
				       .sendv = null_sendv,
				       .sendmsg = null_sendmsg,
				       .inject = null_inject };
