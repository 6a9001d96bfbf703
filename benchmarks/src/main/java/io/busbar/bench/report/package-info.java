/**
 * Benchmark results as data, and their rendering as text, HTML, plots and the manual's performance
 * page. Start at {@link io.busbar.bench.report.ResultTable}. It uses only the tools' {@code cli}
 * package and Guava.
 */
package io.busbar.bench.report;
