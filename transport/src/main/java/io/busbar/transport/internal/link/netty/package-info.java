/**
 * The TCP link, on Spark's Netty stack, with Spark's authentication and encryption. Start with
 * {@link io.busbar.transport.internal.link.netty.NettyLink}. This package uses {@code link}, and is
 * the only one in the module that may use Spark.
 */
package io.busbar.transport.internal.link.netty;
