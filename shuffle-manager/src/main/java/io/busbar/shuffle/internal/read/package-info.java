/**
 * The reduce side of the shuffle: where a row is read.
 *
 * <p>Start with {@code BusbarShuffleReader.read}. It takes verified content from a {@code
 * FrameReader}. {@code UnsafeRowIterator} decodes SQL rows from that, and {@code
 * DeserializingIterator} all other records.
 *
 * <p>May use {@code format} and {@code compat}. It does not know where the bytes come from.
 */
package io.busbar.shuffle.internal.read;
