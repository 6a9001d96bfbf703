package io.busbar.plugin.internal.status;

import java.util.List;

/** The latest queries and fits of an application, each list with the newest first. */
public record Work(List<Query> queries, List<FitStatus> fits) {
  /** A SQL execution, with what Busbar did to it and left alone. */
  public record Query(long id, String description, List<String> notes) {}
}
