/**
 * The map side of the shuffle: where a row is written.
 *
 * <p>Start with {@code BusbarShuffleWriter.write}. {@code RecordWriter} partitions and serializes
 * the records, and its {@code writeRows} is the loop for SQL rows. {@code MapOutputWriter} buffers
 * the bytes in {@code PartitionPages}, spills if it must, and commits the output to the store.
 *
 * <p>May use {@code format}, {@code store} and {@code compat}.
 */
package io.busbar.shuffle.internal.write;
