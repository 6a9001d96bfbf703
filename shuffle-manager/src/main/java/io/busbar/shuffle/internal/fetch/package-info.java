/**
 * Moves stored blocks to the reduce tasks that read them.
 *
 * <p>For the client, start with {@code Fetcher}; {@code FetchWindow} is its flow control. For the
 * server, start with {@code FetchServer}. {@code FetchRequest} and {@code FetchReply} have the wire
 * format. A <em>slice</em> is the part of a range that one reply holds.
 *
 * <p>May use {@code format}, {@code store}, {@code compat}, and the plugin module and those below
 * it.
 */
package io.busbar.shuffle.internal.fetch;
