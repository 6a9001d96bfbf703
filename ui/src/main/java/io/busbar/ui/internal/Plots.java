package io.busbar.ui.internal;

import io.busbar.plugin.internal.status.Activity;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.Straggler;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongFunction;
import java.util.stream.IntStream;

/** Draws the tab's plots as inline SVG, without JavaScript. Bars and cells have tooltips. */
final class Plots {
  private static final int WIDTH = 600;
  private static final int HEIGHT = 250;
  private static final int LEFT = 90;
  private static final int TOP = 44;
  private static final int PLOT_WIDTH = WIDTH - LEFT - 20;
  private static final int PLOT_HEIGHT = HEIGHT - TOP - 26;
  private static final int MAX_BARS = 120;
  private static final String BLUE = "#0072b2";
  private static final String ORANGE = "#e69f00";
  private static final DateTimeFormatter CLOCK =
      DateTimeFormatter.ofPattern("MM/dd HH:mm:ss", Locale.ROOT).withZone(ZoneId.systemDefault());

  /**
   * A step line. {@code values} gives the value between sample i - 1 and sample i, for i from 1.
   */
  private record Line(String name, String colour, IntToDoubleFunction values) {}

  private final StringBuilder svg = new StringBuilder();

  private Plots(String title) {
    add(
        "<svg role=\"img\" aria-label=\"%s\" width=\"%d\" height=\"%d\" font-size=\"12\""
            + " fill=\"currentColor\">",
        Html.of(title), WIDTH, HEIGHT);
    add("<text y=\"16\" font-size=\"14\" font-weight=\"bold\">%s</text>", Html.of(title));
  }

  static String throughput(List<Activity.Sample> samples) {
    IntToDoubleFunction seconds =
        i -> Math.max(1, samples.get(i).millis() - samples.get(i - 1).millis()) / 1e3;
    return overTime(
        "Throughput",
        samples,
        rate -> Html.size(rate) + "/s",
        new Line(
            "shuffle",
            BLUE,
            i ->
                (samples.get(i).shuffled() - samples.get(i - 1).shuffled())
                    / seconds.applyAsDouble(i)),
        new Line(
            "collectives",
            ORANGE,
            i ->
                (samples.get(i).collected() - samples.get(i - 1).collected())
                    / seconds.applyAsDouble(i)));
  }

  static String memory(List<Activity.Sample> samples) {
    return overTime(
        "The shuffle's memory, on all executors",
        samples,
        Html::size,
        new Line("held", BLUE, i -> (double) samples.get(i).held()),
        new Line("stored output", ORANGE, i -> (double) samples.get(i).stored()));
  }

  static String trafficMatrix(Activity.Grid grid) {
    var plot = new Plots("Shuffle bytes between executors");
    long max = Math.max(1, Collections.max(grid.bytes()));
    double cell = (double) PLOT_HEIGHT / grid.side();
    for (int at = 0; at < grid.bytes().size(); at++) {
      int from = at / grid.side();
      int to = at % grid.side();
      long bytes = grid.bytes().get(at);
      if (bytes > 0) {
        plot.add(
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\""
                + " fill-opacity=\"%.2f\"><title>%s to %s: %s</title></rect>",
            LEFT + to * cell,
            TOP + from * cell,
            cell,
            cell,
            BLUE,
            Math.sqrt((double) bytes / max),
            ids(grid, from),
            ids(grid, to),
            Html.size(bytes));
      }
    }
    String last = ids(grid, grid.side() - 1);
    plot.frame(PLOT_HEIGHT);
    plot.text(LEFT - 6, TOP + 10, "end", "from " + ids(grid, 0));
    plot.text(LEFT - 6, TOP + PLOT_HEIGHT, "end", last);
    plot.text(LEFT, TOP + PLOT_HEIGHT + 16, "start", "to " + ids(grid, 0));
    plot.text(LEFT + PLOT_HEIGHT, TOP + PLOT_HEIGHT + 16, "end", last);
    plot.legend(LEFT + PLOT_HEIGHT + 20, TOP + 10, BLUE, "the most: " + Html.size(max));
    return plot.end();
  }

  /** Draws how late each rank was. A bar that several ranks share shows the latest of them. */
  static String stragglers(Straggler straggler) {
    List<Report.Rank> ranks = straggler.ranks();
    var plot =
        new Plots("How long each rank kept others waiting, in stage " + straggler.rank().stage());
    long longest = ranks.stream().mapToLong(Report.Rank::callNanos).max().orElse(0);
    long max = Math.max(1, longest - straggler.rank().callNanos());
    int bars = Math.min(MAX_BARS, ranks.size());
    double step = (double) PLOT_WIDTH / bars;
    for (int bar = 0; bar < bars; bar++) {
      Report.Rank rank =
          Collections.min(
              ranks.subList(bar * ranks.size() / bars, (bar + 1) * ranks.size() / bars),
              Comparator.comparingLong(Report.Rank::callNanos));
      long late = longest - rank.callNanos();
      double height = Math.max(1, (double) PLOT_HEIGHT * late / max);
      plot.add(
          "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"><title>rank %d:"
              + " %s</title></rect>",
          LEFT + (bar + 0.1) * step,
          TOP + PLOT_HEIGHT - height,
          0.8 * step,
          height,
          late == max ? ORANGE : BLUE,
          rank.rank(),
          Html.time(late));
    }
    plot.legend(
        LEFT,
        TOP - 8,
        ORANGE,
        "rank " + straggler.rank().rank() + ", " + straggler.process().source());
    plot.axes(
        Html.time(max),
        "rank " + ranks.get(0).rank(),
        "rank " + ranks.get(ranks.size() - 1).rank());
    return plot.end();
  }

  private static String overTime(
      String title, List<Activity.Sample> samples, LongFunction<String> unit, Line... lines) {
    var plot = new Plots(title);
    long first = samples.get(0).millis();
    long last = samples.get(samples.size() - 1).millis();
    double perMilli = (double) PLOT_WIDTH / Math.max(1, last - first);
    double max = 1;
    for (Line line : lines) {
      max =
          Math.max(
              max, IntStream.range(1, samples.size()).mapToDouble(line.values).max().orElse(0));
    }
    for (int index = 0; index < lines.length; index++) {
      Line line = lines[index];
      plot.add(
          "<path fill=\"none\" stroke-width=\"2\" stroke=\"%s\" d=\"M%d %d",
          line.colour, LEFT, TOP + PLOT_HEIGHT);
      for (int i = 1; i < samples.size(); i++) {
        plot.add(
            "V%.1fH%.1f",
            TOP + PLOT_HEIGHT * (1 - Math.max(0, line.values.applyAsDouble(i)) / max),
            LEFT + (samples.get(i).millis() - first) * perMilli);
      }
      plot.add("\"/>");
      plot.legend(LEFT + 110 * index, TOP - 8, line.colour, line.name);
    }
    plot.axes(
        unit.apply((long) max),
        CLOCK.format(Instant.ofEpochMilli(first)),
        CLOCK.format(Instant.ofEpochMilli(last)));
    return plot.end();
  }

  private static String ids(Activity.Grid grid, int index) {
    long first = (long) index * grid.group();
    return first + (grid.group() == 1 ? "" : "-" + (first + grid.group() - 1));
  }

  private void axes(String top, String left, String right) {
    frame(PLOT_WIDTH);
    text(LEFT - 6, TOP + 10, "end", top);
    text(LEFT - 6, TOP + PLOT_HEIGHT, "end", "0");
    text(LEFT, TOP + PLOT_HEIGHT + 16, "start", left);
    text(LEFT + PLOT_WIDTH, TOP + PLOT_HEIGHT + 16, "end", right);
  }

  private void frame(int width) {
    add(
        "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#aaa\"/>",
        LEFT, TOP, width, PLOT_HEIGHT);
  }

  private void legend(int x, int y, String colour, String name) {
    add("<rect x=\"%d\" y=\"%d\" width=\"10\" height=\"10\" fill=\"%s\"/>", x, y - 9, colour);
    text(x + 14, y, "start", name);
  }

  private void text(int x, int y, String anchor, String text) {
    add("<text x=\"%d\" y=\"%d\" text-anchor=\"%s\">%s</text>", x, y, anchor, Html.of(text));
  }

  @SuppressWarnings("AnnotateFormatMethod") // The jar has none of Error Prone's annotations.
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values));
  }

  private String end() {
    return svg + "</svg>\n";
  }
}
