package io.busbar.sql.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.sql.SparkSessionExtensions;
import org.junit.jupiter.api.Test;

class SqlExtensionsTest {
  private static final ClassLoader SPARK = SparkSessionExtensions.class.getClassLoader();

  @Test
  void theSparkOfTheBuildHasEverything() {
    assertThat(SqlExtensions.mismatch(SPARK)).isEmpty();
  }

  @Test
  void aSparkThatLacksAnOperatorIsNamed() {
    var vendors =
        new ClassLoader(SPARK) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.endsWith(".SortMergeJoinExec")) {
              throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
          }
        };
    assertThat(SqlExtensions.mismatch(vendors).orElseThrow()).contains("SortMergeJoinExec");
  }
}
