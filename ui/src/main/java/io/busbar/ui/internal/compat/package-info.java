/**
 * Adapters to Spark's UI and history server, whose signatures depend on the servlet API and on the
 * version of Scala. Start with {@code SparkTab}. May use Spark's core, and no other package of
 * Busbar.
 */
package io.busbar.ui.internal.compat;
