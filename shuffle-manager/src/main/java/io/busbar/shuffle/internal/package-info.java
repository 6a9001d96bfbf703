/**
 * Assembles the shuffle. {@code ShufflePolicy} decides on the driver whether Busbar takes a
 * shuffle, and {@code ShuffleRuntime} creates each task's writer and reader; start there.
 *
 * <p>A SQL row takes this path:
 *
 * <pre>
 * package  class and method            what happens
 * write    RecordWriter.writeRows      the row is copied into its partition's pages
 * write    MapOutputWriter.commit      the pages become one block per partition
 * format   FrameWriter                 blocks are cut into compressed, checksummed frames
 * store    ShuffleStore                the frames stay in memory, or go to a file
 * fetch    FetchServer, then Fetcher   they travel to the reduce task's executor
 * format   FrameReader.read            each frame is verified and decompressed
 * read     UnsafeRowIterator.next      an UnsafeRow is pointed at the row's bytes
 * </pre>
 *
 * <p>May use its subpackages, the plugin module and those below it, and Spark.
 */
package io.busbar.shuffle.internal;
