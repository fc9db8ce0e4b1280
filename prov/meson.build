weft_include = [public_include, include_directories('.', 'weft')]
weft_dependencies = [libfabric, libibverbs, threads, dependency('dl'),
                     dependency('libsodium'), dependency('libxxhash', version: '>= 0.8')]

# The layers cost no calls on the eager path only if they are inlined across files.
weft_plugin_args = []
if cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3'] and get_option('b_sanitize') == 'none'
  weft_plugin_args += ['-flto=auto', '-fno-plt']
  # Loading two members at once stalls the processor if they have just been stored one by one.
  weft_plugin_args += '-fno-tree-slp-vectorize'
endif

# The simulator links weft_sources unchanged and brings its own weft_system_sources.
weft_system_sources = files(
  'util/os.c',
  'weft/progress/service_thread.c',
  'weft/transport/waker.c',
  'weft/transport/core/listener_set.c', 'weft/transport/core/tcp_info.c',
  'weft/transport/shm/system.c',
)
weft_sources = files(
  'util/hash.c', 'util/heap.c', 'util/idmap.c', 'util/iov.c', 'util/lock.c', 'util/pool.c',
  'util/wheel.c',
  'weft/api/attr.c', 'weft/api/av_insert.c', 'weft/api/caller.c', 'weft/api/cq_error.c',
  'weft/api/ep_bind.c', 'weft/api/ep_control.c', 'weft/api/ep_name.c',
  'weft/api/ep_options.c', 'weft/api/fid_av.c',
  'weft/api/fid_counter.c', 'weft/api/fid_cq.c', 'weft/api/fid_domain.c', 'weft/api/fid_ep.c',
  'weft/api/fid_eq.c', 'weft/api/fid_fabric.c', 'weft/api/fid_mr.c', 'weft/api/getinfo.c',
  'weft/api/object.c', 'weft/api/ops_atomic.c', 'weft/api/ops_message.c', 'weft/api/ops_rma.c',
  'weft/api/poll_set.c', 'weft/api/provider.c', 'weft/api/registry.c', 'weft/api/wait_set.c',
  'weft/api/waitable.c',
  'weft/config/params.c', 'weft/config/rail_names.c',
  'weft/config/key_file.c', 'weft/peer/handshake.c', 'weft/wire/seal.c', 'weft/worker/tickets.c',
  'weft/diag/cause.c',
  'weft/discovery/discover.c', 'weft/discovery/interface.c', 'weft/discovery/inventory.c',
  'weft/discovery/rails.c', 'weft/discovery/traits.c', 'weft/discovery/verbs_filter.c',
  'weft/discovery/ib_port.c', 'weft/discovery/infiniband.c', 'weft/discovery/query.c',
  'weft/discovery/port_range.c',
  'weft/flow/chunk_ring.c', 'weft/flow/chunk_table.c', 'weft/flow/flight.c', 'weft/flow/share.c',
  'weft/flow/stream.c',
  'weft/gpu/cuda.c', 'weft/gpu/gpu.c',
  'weft/matching/inbox.c', 'weft/matching/posted.c', 'weft/matching/unexpected.c',
  'weft/peer/accept.c', 'weft/peer/alias.c', 'weft/peer/coalesce.c', 'weft/peer/conn_deadline.c',
  'weft/peer/conn_fsm.c', 'weft/peer/connect.c', 'weft/peer/dial.c', 'weft/peer/endpoint.c',
  'weft/peer/fate.c', 'weft/peer/history.c', 'weft/peer/identity.c', 'weft/peer/liveness.c',
  'weft/peer/negotiate.c', 'weft/peer/newcomer.c', 'weft/peer/op.c', 'weft/peer/output.c',
  'weft/peer/peer.c', 'weft/peer/registration.c', 'weft/peer/scheduler.c', 'weft/peer/session.c',
  'weft/peer/stats.c', 'weft/peer/trace.c', 'weft/peer/tx_queue.c', 'weft/peer/warning.c',
  'weft/peer/lease.c', 'weft/peer/loan.c', 'weft/peer/user_memory.c',
  'weft/peer/admission.c', 'weft/peer/dormant.c', 'weft/peer/failover.c', 'weft/peer/pairing.c',
  'weft/peer/conn_input.c', 'weft/peer/park.c', 'weft/peer/paths.c', 'weft/peer/side.c', 'weft/peer/upkeep.c',
  'weft/progress/close.c', 'weft/progress/dispatch.c', 'weft/progress/exit.c',
  'weft/progress/link_events.c',
  'weft/progress/glance.c', 'weft/progress/progress.c', 'weft/progress/revoke.c',
  'weft/progress/service.c', 'weft/progress/shortage.c', 'weft/progress/workers.c',
  'weft/protocol/answer.c', 'weft/protocol/arithmetic.c', 'weft/protocol/atomic.c',
  'weft/protocol/cancel.c', 'weft/protocol/eager.c', 'weft/protocol/rendezvous.c',
  'weft/protocol/rma.c', 'weft/protocol/sink.c', 'weft/protocol/small_float.c',
  'weft/protocol/source.c', 'weft/protocol/target.c', 'weft/protocol/reads.c',
  'weft/protocol/segment.c', 'weft/protocol/stripe.c',
  'weft/protocol/native.c', 'weft/protocol/quiet_write.c',
  'weft/receive/assembly.c',
  'weft/receive/buffering.c', 'weft/receive/directed.c', 'weft/receive/match.c',
  'weft/receive/receive.c', 'weft/receive/store.c',
  'weft/send/transmit.c',
  'weft/storage/av_table.c', 'weft/storage/cq_ring.c', 'weft/storage/region.c',
  'weft/storage/wait.c',
  'weft/transport/packet_pool.c', 'weft/transport/stage.c',
  'weft/transport/core/cm_queue.c', 'weft/transport/core/core.c', 'weft/transport/core/core_cm.c',
  'weft/transport/core/core_data.c', 'weft/transport/core/core_link.c',
  'weft/transport/core/listener.c', 'weft/transport/core/opener.c',
  'weft/transport/core/rx_buffer.c', 'weft/transport/core/socket.c',
  'weft/transport/core/device.c', 'weft/transport/core/fork.c', 'weft/transport/core/tokens.c',
  'weft/transport/core/memory.c', 'weft/transport/core/trailer.c',
  'weft/transport/core/refusals.c', 'weft/transport/core/turns.c', 'weft/transport/core/free_port.c',
  'weft/transport/self/self.c',
  'weft/transport/shm/greeting.c', 'weft/transport/shm/ring.c', 'weft/transport/shm/shm.c',
  'weft/transport/shm/shm_cm.c', 'weft/transport/shm/shm_data.c', 'weft/transport/shm/shm_link.c',
  'weft/transport/shm/shm_read.c',
  'weft/wire/addr.c', 'weft/wire/frame.c', 'weft/wire/hello.c', 'weft/wire/rail_addr.c',
  'weft/wire/settings.c', 'weft/wire/sockaddr.c',
  'weft/worker/bounce.c', 'weft/worker/budget.c', 'weft/worker/copier.c', 'weft/worker/pin.c',
  'weft/worker/standby.c', 'weft/worker/worker.c',
)
