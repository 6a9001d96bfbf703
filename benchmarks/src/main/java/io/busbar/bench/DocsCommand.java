package io.busbar.bench;

import picocli.CommandLine.Command;

/**
 * The one subcommand of {@code bench} that measures nothing. {@link BenchCommand} carries it out.
 */
@Command(
    name = "docs",
    description =
        "Rewrites docs/performance.md and docs/speed.svg from docs/results. It measures nothing.")
final class DocsCommand {}
