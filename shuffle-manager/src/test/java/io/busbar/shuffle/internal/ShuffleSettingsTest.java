package io.busbar.shuffle.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.plugin.internal.Settings;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

class ShuffleSettingsTest {
  private static Settings with(String key, String value) {
    return new Settings(new SparkConf(false).set(key, value));
  }

  @Test
  void outputIsCompressedWhereStocksIsUnlessTheUserSaysOtherwise() {
    assertThat(ShuffleSettings.compressesOutput(new Settings(new SparkConf(false)))).isTrue();
    assertThat(ShuffleSettings.compressesOutput(with("spark.shuffle.compress", "false"))).isFalse();
    assertThat(ShuffleSettings.compressesOutput(with("spark.busbar.shuffle.compress", "never")))
        .isFalse();
  }

  @Test
  void thePluginChecksTheSettingsOfAModule() {
    assertThatThrownBy(() -> with("spark.busbar.shuffle.enabled", "yes").check())
        .hasMessageContainingAll("spark.busbar.shuffle.enabled", "yes", "false, true");
  }
}
