/**
 * Assembles the transport: it spreads peers over shards, and dispatches each message by its type.
 * Start with {@link io.busbar.transport.internal.shard.ShardedTransport}, and then {@code Route}.
 * This package may use every other in the module except the Netty and UCX links, which are passed
 * in.
 */
package io.busbar.transport.internal.shard;
