/**
 * Starts Spark jobs as child processes: builds spark-submit's arguments, reads a job's output, and
 * finds the cause of a failure. Start at {@link io.busbar.tools.launch.SubmitArguments}. It may use
 * {@code cli}, but no class of Spark's directly.
 */
package io.busbar.tools.launch;
