package io.busbar.plugin.internal.status;

import java.util.ArrayList;
import java.util.List;

/**
 * Counts the shuffle bytes between each pair of executors. The matrix has a bounded size: in a
 * large cluster, consecutive executor ids share a row and a column.
 */
final class TrafficMatrix {
  private static final int MAX_SIDE = 40;
  private static final int MAX_NUMBER = 100_000_000;

  private long[][] bytes = new long[MAX_SIDE][MAX_SIDE];
  private int group = 1;
  private int side;

  /** Returns the id in a name such as "executor 3 on host-b", or 0 if it has none. */
  static int executorIdIn(String name) {
    int number = 0;
    for (int i = name.indexOf(' ') + 1; i < name.length() && number < MAX_NUMBER; i++) {
      int digit = Character.digit(name.charAt(i), 10);
      if (digit < 0) {
        break;
      }
      number = 10 * number + digit;
    }
    return number;
  }

  void add(int from, int to, long count) {
    while (Math.max(from, to) / group >= MAX_SIDE) {
      long[][] coarser = new long[MAX_SIDE][MAX_SIDE];
      for (int row = 0; row < side; row++) {
        for (int column = 0; column < side; column++) {
          coarser[row / 2][column / 2] += bytes[row][column];
        }
      }
      bytes = coarser;
      group *= 2;
      side = (side + 1) / 2;
    }
    side = Math.max(side, Math.max(from, to) / group + 1);
    bytes[from / group][to / group] += count;
  }

  Activity.Grid grid() {
    List<Long> cells = new ArrayList<>();
    for (int cell = 0; cell < side * side; cell++) {
      cells.add(bytes[cell / side][cell % side]);
    }
    return new Activity.Grid(group, side, cells);
  }
}
