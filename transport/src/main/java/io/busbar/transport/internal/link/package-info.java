/**
 * The interface between the transport and a network backend, and the wire format. Start with {@link
 * io.busbar.transport.internal.link.Link}; {@link io.busbar.transport.internal.link.MessageHeader}
 * lists every message type. This package uses only {@code transport.internal} and gpu-memory.
 */
package io.busbar.transport.internal.link;
