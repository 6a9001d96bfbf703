package io.busbar.sql.internal.planner.analysis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Looks up the {@link Role} of Spark's operators, sources and expressions in the table {@code
 * known-classes.txt}. The lookup is by exact class, since a subclass may behave differently. So a
 * rule asks for a node's role first, and casts only then.
 */
public final class KnownClasses {
  private static final String TABLE = "/io/busbar/sql/known-classes.txt";
  private static final Map<String, Role> ROLES = read();

  private KnownClasses() {}

  /** Returns the role of an operator, a source or an expression. */
  public static Role roleOf(Object instance) {
    String name = instance.getClass().getName();
    return ROLES.getOrDefault(name, name.startsWith("io.busbar.sql.") ? Role.BUSBAR : Role.UNKNOWN);
  }

  /** Returns the role of each listed class, by its name. */
  public static Map<String, Role> all() {
    return ROLES;
  }

  private static Map<String, Role> read() {
    Map<String, Role> roles = new HashMap<>();
    try (InputStream in = requireNonNull(KnownClasses.class.getResourceAsStream(TABLE), TABLE)) {
      String[] heading = {};
      for (String line : new String(in.readAllBytes(), UTF_8).lines().toList()) {
        if (line.startsWith(" ")) {
          for (String name : line.strip().split(" ", -1)) {
            if (roles.put(heading[1] + "." + name, Role.valueOf(heading[0])) != null) {
              throw new IllegalStateException(TABLE + " lists " + name + " twice.");
            }
          }
        } else if (!line.startsWith("#")) {
          heading = line.split(" ", 2);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Map.copyOf(roles);
  }
}
