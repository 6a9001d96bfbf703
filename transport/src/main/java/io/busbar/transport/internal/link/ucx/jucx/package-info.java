/**
 * The UCX link's implementation. Start with {@code JucxLink}. This package uses JUCX, {@code link}
 * and {@code link.ucx}.
 *
 * <p>Its classes are defined by the same private class loader as JUCX, so no other package may name
 * them. That includes the classes that call UCX only through JNA: UCX may report a failure from
 * inside a send, and JUCX then looks up its own classes through the caller's loader.
 */
package io.busbar.transport.internal.link.ucx.jucx;
