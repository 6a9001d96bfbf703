/**
 * The measured side of each benchmark: Spark applications, their workloads, and the baselines
 * beside them. {@code XBenchCommand} starts {@code XBenchJob}; start at {@link
 * io.busbar.bench.jobs.ShuffleBenchJob}. It may use Spark, all of Busbar, and {@code report}.
 */
package io.busbar.bench.jobs;
