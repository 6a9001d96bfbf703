/**
 * The interfaces through which the shuffle and the collectives move buffers between JVMs. Start
 * with {@link io.busbar.transport.internal.Transport}; its implementation is in {@code shard}. This
 * package uses only gpu-memory. Of the packages below it, only {@code link.netty} may use Spark.
 */
package io.busbar.transport.internal;
