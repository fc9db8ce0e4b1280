/* SPDX-License-Identifier: BSD-2-Clause */
/* What ofi_weft adds to libfabric's interface: error causes and counters. See fi_weft(7). */
#ifndef FI_EXT_WEFT_H
#define FI_EXT_WEFT_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/fabric.h>

#ifdef __cplusplus
extern "C" {
#endif

/* fi_ep_attr.protocol; the top bit marks a provider's own protocol. */
#define FI_PROTO_WEFT 0x80574546U

/* Why an operation failed: FI_WEFT_CAUSE(fi_cq_err_entry.prov_errno). */
enum fi_weft_cause {
	FI_WEFT_OK,
	FI_WEFT_TRUNCATED,  /* the receive buffer was too short */
	FI_WEFT_CANCELED,   /* fi_cancel */
	FI_WEFT_NO_MATCH,   /* FI_PEEK found nothing */
	FI_WEFT_NO_SOURCE,  /* FI_SOURCE_ERR: the sender is not in the address vector */
	FI_WEFT_REFUSED,    /* every dial was refused */
	FI_WEFT_SILENT,     /* the peer acknowledged nothing within the deadline */
	FI_WEFT_RESTARTED,  /* another process now has the peer's address */
	FI_WEFT_FORGOTTEN,  /* one side had given the other up, and ended the session */
	FI_WEFT_CLOSED,     /* the peer closed its endpoint */
	FI_WEFT_GAP,        /* earlier completed sends to this process were abandoned */
	FI_WEFT_VERSION,    /* the peer speaks another protocol, or another version */
	FI_WEFT_ALIAS,      /* nobody answers at the address, and several live peers fit it */
	FI_WEFT_PROTOCOL,   /* the peer sent a malformed packet */
	FI_WEFT_BROKEN,     /* the connection broke */
	FI_WEFT_BAD_KEY,    /* the target has no region with that key */
	FI_WEFT_BAD_RANGE,  /* the range lies outside the region */
	FI_WEFT_BAD_ACCESS, /* the region or the target's endpoint forbids that access */
	FI_WEFT_NO_MEMORY,
	FI_WEFT_NO_DESCRIPTORS,   /* out of file descriptors: RLIMIT_NOFILE */
	FI_WEFT_NO_LOCKED_MEMORY, /* out of lockable memory: RLIMIT_MEMLOCK */
	FI_WEFT_NO_QUEUE_SPACE,   /* too many connections for FI_OFI_WEFT_CORE_CQ_SIZE */
	FI_WEFT_FIREWALLED, /* FI_FIREWALL_ADDR: the peer may not be dialed, and has not dialed */
	FI_WEFT_NO_DEVICE,  /* our own RDMA device has been removed, and there is no other rail */
	FI_WEFT_DEVICE_MEMORY, /* FI_HMEM: a copy to or from a GPU failed, here or at the peer */
	FI_WEFT_KEY_MISMATCH,  /* FI_OFI_WEFT_KEY_FILE: the keys differ, or only one side has one */
	FI_WEFT_CORRUPT, /* FI_OFI_WEFT_CHECKSUM: what the two sides sent kept arriving damaged */
};

#define FI_WEFT_CAUSE(prov_errno) ((enum fi_weft_cause)((prov_errno)&0xff))
/* The enum ibv_wc_status that broke the connection, or 0. */
#define FI_WEFT_VERBS_STATUS(prov_errno) (((prov_errno) >> 8) & 0xff)
/* The core provider's last error number, or 0. */
#define FI_WEFT_CORE_ERROR(prov_errno) (((prov_errno) >> 16) & 0xfff)

/* Traffic with one peer, or an endpoint's total. Later releases only append members. */
struct fi_weft_counters {
	/* Messages that travelled whole. */
	uint64_t eager_sent, eager_sent_bytes;
	uint64_t eager_received, eager_received_bytes;
	/* Messages that were sent as a header first. */
	uint64_t rendezvous_sent, rendezvous_sent_bytes;
	uint64_t rendezvous_received, rendezvous_received_bytes;
	/* Reads, writes and atomics: started as their initiator, served as their target. */
	uint64_t rma_started, rma_started_bytes;
	uint64_t rma_served, rma_served_bytes;
	uint64_t atomics_started, atomics_served;
	uint64_t direct_bytes; /* data of large transfers that came by an RMA read */
	uint64_t copied_bytes; /* data of large transfers that was copied through packets */

	uint64_t frames_sent;   /* protocol frames; several may share one core send */
	uint64_t packets_sent;  /* core sends that carried frames, replays aside */
	uint64_t acks_sent;     /* core sends that carried no frame */
	uint64_t timer_flushes; /* times that the service thread sent coalesced frames */
	uint64_t credit_stalls; /* sends delayed, or sent as a header, by flow control */

	uint64_t dials, accepts;  /* attempts to connect, made and accepted */
	uint64_t redials;         /* dials to resume after a broken connection */
	uint64_t breaks;          /* established connections lost */
	uint64_t replays;         /* packets sent again on a new connection */
	uint64_t failures;        /* times that a peer was given up */
	uint64_t failed_ops;      /* operations that failed when a peer was given up */
	uint64_t dropped_injects; /* injects and completed sends lost to a peer's close */

	/* From here to wire_ids: present values, not running totals. */
	uint64_t unexpected_depth, unexpected_bytes; /* unexpected messages, and their memory */
	uint64_t peers;                              /* peers for which state is kept */
	uint64_t connections;                        /* connections that are established */
	uint64_t pending_ops;     /* operations that wait on a peer, unmatched receives aside */
	uint64_t unacked_packets; /* packets kept for replay */
	uint64_t wire_ids;        /* operations that have an id by which a peer can name them */

	/* The bytes that each transport has carried: packets, and the data of large transfers. */
	uint64_t core_sent_bytes, core_received_bytes;
	uint64_t shm_sent_bytes, shm_received_bytes;
	/* The part of shm_received_bytes that was copied only once. */
	uint64_t shm_single_copy_bytes;
	uint64_t shm_connections; /* a present value: the connections through shared memory */

	uint64_t failovers;     /* times that traffic left a path that had failed */
	uint64_t striped_bytes; /* the part of direct_bytes that came beside the active path */
	uint64_t parks;         /* connections closed to stay within the budget, by either side */
	uint64_t budget_waits;  /* dials that had to wait for room in the budget */
	uint64_t parked;        /* a present value: peers whose connection is parked */

	uint64_t buffer_waits; /* verbs: times that sending waited for the peer's receive buffers */

	/* The part of rma_started that the target's RDMA device served, under a lease. */
	uint64_t rma_native, rma_native_bytes;
	uint64_t rma_reissued; /* those that a broken connection made start again, in software */
	uint64_t leases;       /* a present value: leases that are held on peers' regions */

	uint64_t key_refusals; /* dials to the endpoint that were refused because of the key */

	/* With FI_OFI_WEFT_CHECKSUM: packets, hellos and chunks of transfers that came damaged. */
	uint64_t checksum_mismatches;
	uint64_t checked_connections; /* a present value: the connections that have checksums */
};

/* An endpoint's traffic on one rail. Later releases only append members. */
struct fi_weft_rail_counters {
	char name[64];    /* of its interface or device */
	uint64_t standby; /* 1 for a standby rail */
	/* As core_sent_bytes and core_received_bytes, but only its reader counts a striped
	 * transfer. */
	uint64_t sent_bytes, received_bytes;
	uint64_t failures;            /* times that it stopped reaching a peer */
	uint64_t recoveries;          /* times that it reached such a peer again */
	uint64_t connections;         /* a present value: those that are established */
	uint64_t checksum_mismatches; /* as in fi_weft_counters, of what came over this rail */
};

/* fi_open_ops(&ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL) */
#define FI_WEFT_COUNTER_OPS "weft_counters_v1"

struct fi_weft_counter_ops {
	size_t size; /* of this structure */
	/*
	 * Fills size bytes of counters for the peer at addr, or for the whole endpoint if addr is
	 * FI_ADDR_UNSPEC. Returns 0, or -FI_EINVAL if addr is not in the address vector.
	 */
	int (*read)(struct fid_ep *ep, fi_addr_t addr, struct fi_weft_counters *counters,
		    size_t size);
};

/* fi_open_ops(&ep->fid, FI_WEFT_RAIL_OPS, 0, (void **)&ops, NULL) */
#define FI_WEFT_RAIL_OPS "weft_rails_v1"

struct fi_weft_rail_ops {
	size_t size; /* of this structure */
	/*
	 * Fills size bytes of counters for a rail; rail 0 is the endpoint's own interface. Returns
	 * 0, or -FI_ENODATA after the last rail.
	 */
	int (*read)(struct fid_ep *ep, size_t rail, struct fi_weft_rail_counters *counters,
		    size_t size);
};

#ifdef __cplusplus
}
#endif

#endif
