package io.busbar.bench.report;

import java.util.List;

/**
 * The results of one benchmark. Its fields are those of a benchmark in {@code bench --json}.
 *
 * @param benchmark its name, such as "shuffle"
 * @param command the command line that repeats it
 * @param notes sentences that are shown after the tables
 */
public record BenchResults(
    String benchmark, String command, List<ResultTable> tables, List<String> notes) {}
