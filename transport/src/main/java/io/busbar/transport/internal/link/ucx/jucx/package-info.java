/**
 * The UCX link itself. These classes are defined beside JUCX in a class loader of their own, so no
 * other package may name them. That includes those that call UCX only through JNA: UCX may report a
 * failure from inside a send, and JUCX then looks up its classes through the caller's loader.
 */
package io.busbar.transport.internal.link.ucx.jucx;
