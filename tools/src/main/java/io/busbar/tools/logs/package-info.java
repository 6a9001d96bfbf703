/**
 * Streams Spark's event logs, sums them up by stage, and estimates what Busbar would save. Both
 * {@code advise} and {@code compare} use it. Start at {@link
 * io.busbar.tools.logs.ApplicationProfile}. It uses Gson and Guava, and neither Spark nor the rest
 * of Busbar.
 */
package io.busbar.tools.logs;
