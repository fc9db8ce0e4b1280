weft_include = [public_include, include_directories('.', 'weft')]
weft_dependencies = [libfabric, libibverbs, threads, dependency('dl')]

# The layers cost no calls on the eager path only if they are inlined across files.
weft_plugin_args = []
if cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3'] and get_option('b_sanitize') == 'none'
  weft_plugin_args += ['-flto=auto', '-fno-plt']
endif

# The simulator links weft_sources unchanged and brings its own weft_system_sources.
weft_system_sources = files(
  'util/os.c', 'weft/link/doorbell.c', 'weft/link/pulse.c', 'weft/engine/service.c',
)
weft_sources = files(
  'util/hash.c', 'util/heap.c', 'util/idmap.c', 'util/iov.c', 'util/lock.c',
  'util/pool.c', 'util/wheel.c',
  'weft/base/cause.c', 'weft/base/params.c',
  'weft/wire/addr.c', 'weft/wire/frame.c', 'weft/wire/hello.c', 'weft/wire/settings.c',
  'weft/link/interface.c',
  'weft/link/completion.c', 'weft/link/core.c', 'weft/link/discover.c', 'weft/link/link.c',
  'weft/link/listener.c', 'weft/link/notices.c', 'weft/link/opener.c', 'weft/link/packet.c',
  'weft/link/receive.c', 'weft/link/socket.c', 'weft/link/trailer.c', 'weft/link/traits.c',
  'weft/obj/av.c', 'weft/obj/cq.c', 'weft/obj/region.c', 'weft/obj/wait.c',
  'weft/peer/conn.c', 'weft/peer/connect.c', 'weft/peer/history.c', 'weft/peer/hub.c',
  'weft/peer/op.c', 'weft/peer/pace.c', 'weft/peer/peer.c', 'weft/peer/port.c', 'weft/peer/pump.c',
  'weft/peer/queue.c', 'weft/peer/reception.c', 'weft/peer/session.c', 'weft/peer/stream.c',
  'weft/peer/alias.c', 'weft/peer/deadline.c', 'weft/peer/dial.c', 'weft/peer/flight.c', 'weft/peer/identity.c',
  'weft/peer/life.c', 'weft/peer/negotiate.c', 'weft/peer/newcomer.c', 'weft/peer/tally.c',
  'weft/peer/tell.c',
  'weft/proto/answer.c', 'weft/proto/arithmetic.c', 'weft/proto/atomic.c', 'weft/proto/eager.c',
  'weft/proto/rendezvous.c', 'weft/proto/rma.c', 'weft/proto/sink.c', 'weft/proto/source.c',
  'weft/proto/cancel.c', 'weft/proto/small_float.c', 'weft/proto/target.c',
  'weft/engine/close.c', 'weft/engine/dispatch.c', 'weft/engine/domain.c', 'weft/engine/endpoint.c',
  'weft/engine/exit.c', 'weft/engine/match.c', 'weft/engine/posted.c', 'weft/engine/progress.c',
  'weft/engine/receive.c', 'weft/engine/store.c', 'weft/engine/transmit.c',
  'weft/engine/buffering.c', 'weft/engine/directed.c',
  'weft/engine/unexpected.c', 'weft/engine/withdraw.c',
  'weft/api/atomic.c', 'weft/api/attr.c', 'weft/api/av.c', 'weft/api/av_insert.c',
  'weft/api/caller.c',
  'weft/api/counter.c', 'weft/api/cq.c', 'weft/api/domain.c', 'weft/api/ep.c', 'weft/api/ep_bind.c',
  'weft/api/ep_control.c', 'weft/api/ep_name.c', 'weft/api/eq.c', 'weft/api/fabric.c',
  'weft/api/getinfo.c', 'weft/api/mr.c', 'weft/api/msg.c', 'weft/api/object.c',
  'weft/api/poll_set.c', 'weft/api/provider.c', 'weft/api/registry.c', 'weft/api/rma.c',
  'weft/api/tagged.c', 'weft/api/wait_set.c', 'weft/api/waitable.c',
)
