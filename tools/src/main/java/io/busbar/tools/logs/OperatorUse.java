package io.busbar.tools.logs;

import java.util.List;

/**
 * A query that has stock operators which Busbar replaces. Its fields are those of a query in {@code
 * advise --json}.
 *
 * @param query its description, and the user's call site
 * @param taskSeconds the whole task time of the stages that ran those operators
 */
public record OperatorUse(String query, List<String> operators, double taskSeconds) {}
