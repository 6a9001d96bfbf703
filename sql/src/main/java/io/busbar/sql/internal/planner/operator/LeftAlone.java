package io.busbar.sql.internal.planner.operator;

/** Says why a rule does not apply. Its message is a clause that the tab shows to the user. */
public final class LeftAlone extends Exception {
  private static final long serialVersionUID = 1;

  public LeftAlone(String reason) {
    super(reason, null, false, false);
  }

  public static void unless(boolean condition, String reason) throws LeftAlone {
    if (!condition) {
      throw new LeftAlone(reason);
    }
  }
}
