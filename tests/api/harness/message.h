/* Sends and receives, described by the members of struct transfer. They are tagged by default. */
#ifndef API_MESSAGE_H
#define API_MESSAGE_H

#include <rdma/fi_tagged.h>

#include "op.h"

#define ANY_TAG UINT64_MAX

#define SEND(from, to, ...) \
	FROM_HERE(message_send(from, address_of(from, to), &(struct transfer){ __VA_ARGS__ }))
#define RECEIVE(node, ...) FROM_HERE(message_receive(node, &(struct transfer){ __VA_ARGS__ }))
struct op *message_send(struct node *node, fi_addr_t address, const struct transfer *transfer);
struct op *message_receive(struct node *node, const struct transfer *transfer);

/*
 * Waits for the receive and checks its entry and bytes against the send, as truncated if the buffer
 * is short. Then waits for the send to succeed, if it writes an entry.
 */
#define delivers(send, receive) FROM_HERE(message_check(send, receive))
void message_check(struct op *send, struct op *receive);

/* Waits for a peek or discard, which must describe the send. */
#define describes(peek, send) FROM_HERE(message_check_envelope(send, peek))
void message_check_envelope(const struct op *send, struct op *peek);

enum arrival {
	EXPECTED,   /* the receive is posted first */
	UNEXPECTED, /* the message has arrived before its receive is posted */
	ARRIVALS,
};

/* One message, sent, received and checked. */
#define exchange(from, to, arrival, sending, receiving) \
	FROM_HERE(message_exchange(from, to, arrival, sending, receiving))
void message_exchange(struct node *from, struct node *to, enum arrival arrival,
		      const struct transfer *sending, const struct transfer *receiving);

/* As exchange, for a plain tagged message whose receive is posted first. */
#define passes(from, to, size) FROM_HERE(message_pass(from, to, size))
void message_pass(struct node *from, struct node *to, size_t size);

/* Plain messages of every protocol, expected and unexpected. */
#define all_pass(from, to) FROM_HERE(message_pass_all(from, to))
void message_pass_all(struct node *from, struct node *to);

#endif
