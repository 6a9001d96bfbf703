/**
 * The format of shuffle blocks, which is the same in memory, on disk and on the wire, and the types
 * that both sides of a shuffle share.
 *
 * <p>A <em>block</em> is what one map task wrote for one partition. It consists of <em>frames</em>
 * of up to 64 KiB, each with a checksum. A <em>range</em> is one map task's blocks for adjacent
 * partitions. Start with {@code Frame}, then {@code FrameWriter} and {@code FrameReader}.
 *
 * <p>May use Spark and its compression libraries, and no other package of the shuffle.
 */
package io.busbar.shuffle.internal.format;
