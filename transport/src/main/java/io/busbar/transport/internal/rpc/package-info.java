/**
 * Requests and replies, which carry the shuffle's fetches. Start with {@link
 * io.busbar.transport.internal.rpc.RpcClient} and {@link
 * io.busbar.transport.internal.rpc.RpcServer}. This package uses {@code onesided}, {@code peer},
 * {@code progress} and {@code link}.
 */
package io.busbar.transport.internal.rpc;
