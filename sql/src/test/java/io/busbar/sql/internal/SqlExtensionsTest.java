package io.busbar.sql.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.sql.SparkSessionExtensions;
import org.junit.jupiter.api.Test;

class SqlExtensionsTest {
  private static final ClassLoader SPARK = SparkSessionExtensions.class.getClassLoader();

  @Test
  void theRulesLinkAgainstTheSparkOfTheBuild() {
    assertThat(SqlExtensions.mismatch(SPARK)).isEmpty();
  }

  @Test
  void anOperatorThatSparkLacksIsNamed() {
    var vendorBuild =
        new ClassLoader(SPARK) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (name.endsWith(".SortMergeJoinExec")) {
              throw new ClassNotFoundException(name);
            }
            return super.loadClass(name, resolve);
          }
        };
    assertThat(SqlExtensions.mismatch(vendorBuild).orElseThrow()).contains("SortMergeJoinExec");
  }
}
