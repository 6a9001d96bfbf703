package io.busbar.bench.report;

import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Repeated measurements of one thing. */
public final class Samples {
  private final List<Double> values = new ArrayList<>();

  public void add(double value) {
    values.add(value);
    Collections.sort(values);
  }

  public double median() {
    return (values.get((values.size() - 1) / 2) + values.get(values.size() / 2)) / 2;
  }

  /** Returns the median, and in brackets the lowest and the highest. */
  @Override
  public String toString() {
    return TextTable.number(median())
        + " ("
        + TextTable.number(values.get(0))
        + "-"
        + TextTable.number(values.get(values.size() - 1))
        + ")";
  }

  public ResultTable.Cell toCell() {
    return new ResultTable.Cell(toString(), median(), values.get(0), values.get(values.size() - 1));
  }
}
