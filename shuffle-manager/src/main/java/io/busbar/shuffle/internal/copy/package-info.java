/**
 * An executor's part in keeping map output beyond its own life. It tells the driver of its outputs,
 * carries out the driver's orders to copy them, and delays its exit for a hand-over.
 *
 * <p>Start with {@code CopyAgent}. May use the other packages of the shuffle, except {@code read}
 * and {@code table}.
 */
package io.busbar.shuffle.internal.copy;
