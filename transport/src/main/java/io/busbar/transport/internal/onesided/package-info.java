/**
 * Memory that a peer reads or writes itself. A lease lets a peer read in place; start with {@link
 * io.busbar.transport.internal.onesided.LeaseTable}. A region lets a peer write; start with {@link
 * io.busbar.transport.internal.onesided.ExposedRegions}. This package uses {@code peer}, {@code
 * progress} and {@code link}.
 */
package io.busbar.transport.internal.onesided;
