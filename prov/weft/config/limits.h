/* The fixed limits that fi_getinfo advertises and every layer relies on. Needs no lock. */
#ifndef WEFT_LIMITS_H
#define WEFT_LIMITS_H

#define WEFT_PROTOCOL_VERSION 1

#define WEFT_IOV_LIMIT 4 /* elements in a local or a remote vector */
#define WEFT_INJECT_SIZE 16384
#define WEFT_ATOMIC_SIZE 4096        /* bytes of operands in one call */
#define WEFT_EAGER_MAX (1024 * 1024) /* the highest FI_OFI_WEFT_EAGER_LIMIT */
/* The longest rendezvous message that a receiver fetches before a receive matches it. */
#define WEFT_BUFFERED_MAX (128 * 1024)
/* Only a transfer with more than this left is striped. */
#define WEFT_STRIPE_MIN ((size_t)128 << 10)

#define WEFT_TX_SIZE 1024  /* default tx_attr->size: queued operations for each peer */
#define WEFT_RX_SIZE 16384 /* default rx_attr->size; only memory limits posted receives */
/* The highest tx_attr->size, rx_attr->size or FI_OFI_WEFT_CORE_CQ_SIZE. */
#define WEFT_QUEUE_SIZE_MAX (1 << 24)

/* The most workers in one domain. A set of workers is a 64-bit mask. */
#define WEFT_WORKERS_MAX 64
/* The most rails of an endpoint, its own interface and standby rails included. */
#define WEFT_RAILS_MAX 12
/*
 * The default budget of connections where each takes one of so many file descriptors. A quarter is
 * left to the application, and to dials that are yet to be judged.
 */
#define WEFT_SOCKET_BUDGET(descriptors) ((descriptors) / 4 * 3)

#define WEFT_ERR_DATA_SIZE 256 /* domain_attr->max_err_data */

#endif
