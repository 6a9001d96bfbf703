/**
 * {@code busbar bench} and its subcommands, which start the measured processes and collect their
 * results. Start at {@code BenchCommand}. It runs without Spark's jars, and may use the tools,
 * {@code cluster} and {@code report}.
 */
package io.busbar.bench;
