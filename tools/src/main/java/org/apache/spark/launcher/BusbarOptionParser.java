package org.apache.spark.launcher;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;

/**
 * Exposes spark-submit's own option parser, which is package-private.
 *
 * <p>Package access needs the same class loader as well as the same package name. So this class is
 * loaded next to the user's {@code spark-launcher} jar, and its caller sees only JDK types.
 */
public final class BusbarOptionParser extends SparkSubmitOptionParser
    implements BiFunction<List<String>, BiConsumer<String, String>, List<String>> {
  private final List<String> application = new ArrayList<>();
  private BiConsumer<String, String> onOption;

  /**
   * Parses one command line.
   *
   * @param onOption gets each option's long name and its value, which is null for a switch
   * @return the words after the options: the application and its arguments
   */
  @Override
  public List<String> apply(List<String> arguments, BiConsumer<String, String> onOption) {
    this.onOption = onOption;
    parse(arguments);
    return application;
  }

  @Override
  protected boolean handle(String option, String value) {
    onOption.accept(option, value);
    return true;
  }

  @Override
  protected boolean handleUnknown(String word) {
    if (word.startsWith("-")) {
      throw new IllegalArgumentException("This Spark's spark-submit has no option " + word + ".");
    }
    application.add(word);
    return false;
  }

  @Override
  protected void handleExtraArgs(List<String> words) {
    application.addAll(words);
  }
}
