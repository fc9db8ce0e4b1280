/* The fixed limits that fi_getinfo advertises and every layer relies on. */
#ifndef WEFT_LIMITS_H
#define WEFT_LIMITS_H

#define WEFT_PROTOCOL_VERSION 1

#define WEFT_IOV_LIMIT 4 /* local and remote */
#define WEFT_INJECT_SIZE 16384
#define WEFT_ATOMIC_SIZE 4096 /* bytes of operands in one call */
#define WEFT_EAGER_MAX (1024 * 1024)
#define WEFT_BUFFERED_MAX (128 * 1024) /* an offer that is fetched if no receive comes */

#define WEFT_TX_SIZE 1024  /* default: operations that may wait their turn, for each peer */
#define WEFT_RX_SIZE 16384 /* default; more are accepted while there is memory */
#define WEFT_QUEUE_SIZE_MAX (1 << 24)

#define WEFT_ERR_DATA_SIZE 256

#endif
