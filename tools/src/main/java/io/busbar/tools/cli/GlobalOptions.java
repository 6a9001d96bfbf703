package io.busbar.tools.cli;

import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that every command takes. A subcommand reads them as its {@code @ParentCommand}. */
public class GlobalOptions {
  @Option(names = "--json", scope = ScopeType.INHERIT, description = "Print the result as JSON.")
  private boolean json;

  public boolean json() {
    return json;
  }
}
