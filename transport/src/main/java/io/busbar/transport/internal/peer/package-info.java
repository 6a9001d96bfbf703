/**
 * The connection to one peer, failure detection, flow control and tag matching. Start with {@link
 * io.busbar.transport.internal.peer.PeerSession}, and then follow a message through {@link
 * io.busbar.transport.internal.peer.SendQueue} and {@link
 * io.busbar.transport.internal.peer.MessageMatcher}. This package uses {@code progress} and {@code
 * link}.
 */
package io.busbar.transport.internal.peer;
