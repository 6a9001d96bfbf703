/**
 * Finds, loads and configures UCX. Start with {@link
 * io.busbar.transport.internal.link.ucx.UcxLink}. This package uses {@code link}. It must not name
 * JUCX or the package {@code jucx}, which it loads by reflection.
 */
package io.busbar.transport.internal.link.ucx;
