package io.busbar.plugin.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static Settings with(String... pairs) {
    SparkConf conf = new SparkConf(false);
    for (int i = 0; i < pairs.length; i += 2) {
      conf.set(pairs[i], pairs[i + 1]);
    }
    return new Settings(conf);
  }

  @Test
  void caseAndSpacesDoNotMatter() {
    assertThat(Settings.TRANSPORT.parse("UCX")).contains(Settings.TransportChoice.UCX);
    assertThat(Settings.TRANSPORT.parse("ucx\u00a0")).contains(Settings.TransportChoice.UCX);
    assertThat(Settings.ENABLED.parse("True ")).contains(true);
    for (String size : List.of("512M", "512mb", " 512 MB")) {
      assertThat(Settings.MEMORY_LIMIT.parse(size)).contains(512L << 20);
    }
    for (String time : List.of("30 s", "30S", "30", "30000ms")) {
      assertThat(Settings.TIMEOUT.parse(time)).contains(Duration.ofSeconds(30));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "transport, rdma, 'auto, netty, ucx'",
    "memory.limit, 512, 512m",
    "memory.limit, 1.5g, 512m",
    "memory.limit, 5 12m, 512m",
    "timeout, -1, 30s",
    "timeout, soon, 30s",
    "port, 70000, 65535",
    "enabled, yes, 'false, true'"
  })
  void aBadValueNamesTheKeyAndTheAcceptedForms(String key, String value, String accepted) {
    assertThatThrownBy(() -> with("spark.busbar." + key, value).check())
        .hasMessageContainingAll("spark.busbar." + key, value, accepted);
  }

  @Test
  void aMisspeltKeyGetsASuggestion() {
    assertThat(with("spark.busbar.memory.limt", "1g", "spark.busbar.timeout", "1s").check())
        .containsExactly(
            "Busbar has no setting spark.busbar.memory.limt. Did you mean"
                + " spark.busbar.memory.limit?");
  }

  @Test
  void storedOutputTakesAQuarterOfTheOverheadOrPartOfTheOffHeapPool() {
    assertThat(with().storeBytes()).isEqualTo(96 << 20);
    assertThat(with("spark.executor.memory", "12000m").storeBytes()).isEqualTo(300 << 20);
    assertThat(with("spark.executor.memoryOverhead", "3072").storeBytes()).isEqualTo(768 << 20);
    assertThat(
            with("spark.memory.offHeap.enabled", "true", "spark.memory.offHeap.size", "4g")
                .storeBytes())
        .isEqualTo(1 << 30);
    Settings limited = with("spark.busbar.memory.limit", "100m");
    assertThat(limited.storeBytes() + limited.transferBytes()).isEqualTo(100 << 20);
  }

  @Test
  void memoryIsReadInSparksUnits() {
    assertThat(with("spark.executor.memory", String.valueOf(12000L << 20)).storeBytes())
        .isEqualTo(300 << 20);
    assertThat(with("spark.yarn.executor.memoryOverhead", "3g").storeBytes()).isEqualTo(768 << 20);
    assertThat(with("spark.executor.minMemoryOverhead", "3072").storeBytes()).isEqualTo(768 << 20);
  }

  @ParameterizedTest
  @CsvSource({
    "k8s://https://localhost, , 1200",
    "k8s://https://localhost, 0.2, 600",
    "yarn, , 300"
  })
  void kubernetesHasAnOverheadFactorOfItsOwn(String master, String general, long storeMib) {
    Settings settings =
        with(
            "spark.master", master,
            "spark.executor.memory", "12000m",
            "spark.kubernetes.memoryOverheadFactor", "0.4");
    if (general != null) {
      settings.conf().set("spark.executor.memoryOverheadFactor", general);
    }
    assertThat(settings.storeBytes()).isEqualTo(storeMib << 20);
  }

  @Test
  void aContainerHasTheSizeThatSparkAsksFor() {
    assertThat(new MemoryLimits(with("spark.master", "spark://host:7077")).containerBytes(1 << 30))
        .isEmpty();
    Settings yarn =
        with(
            "spark.master", "yarn",
            "spark.executor.pyspark.memory", "100m",
            "spark.busbar.memory.limit", "8g");
    assertThat(new MemoryLimits(yarn).containerBytes(1 << 30)).hasValue((1024L + 384 + 100) << 20);
    assertThat(yarn.transferBytes()).isEqualTo(96 << 20);
  }

  @Test
  void taskSlotsAreExecutorCoresOverTaskCpus() {
    assertThat(with("spark.master", "yarn").taskSlots()).isOne();
    assertThat(with("spark.executor.cores", "9", "spark.task.cpus", " 4").taskSlots()).isEqualTo(2);
    assertThat(new Settings(with("spark.task.cpus", "2").conf(), OptionalInt.of(64)).taskSlots())
        .isEqualTo(32);
  }

  @Test
  void sparksDefaultsDeprecatedNamesAndSubstitutionsApply() {
    assertThat(with().isOn("spark.shuffle.compress")).isTrue();
    assertThat(with().timeout()).hasSeconds(120);
    assertThat(with("spark.unsafe.offHeap", "true").storeIsOffHeapPool()).isTrue();
    assertThat(with("spark.authenticate", "${spark.on}", "spark.on", "true").ucxNetwork())
        .isEqualTo(UcxOptions.Network.NONE);
    assertThat(with("spark.network.timeout", "${spark.wait}", "spark.wait", "7").timeout())
        .hasSeconds(7);
    assertThat(with("spark.plugins.defaultList", "a.B, " + Settings.PLUGIN_CLASS).hasPlugin())
        .isTrue();
    assertThat(with("spark.plugins", "a.B").hasPlugin()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled"})
  void securityKeepsUcxOffTheNetworkUnlessItIsTrusted(String key) {
    assertThat(with(key, "false").ucxNetwork()).isEqualTo(UcxOptions.Network.RDMA);
    assertThat(with(key, "TRUE ").ucxNetwork()).isEqualTo(UcxOptions.Network.NONE);
    assertThat(with(key, "true", "spark.busbar.ucx.trustedNetwork", "true").ucxNetwork())
        .isEqualTo(UcxOptions.Network.ANY);
  }

  @Test
  void withoutAGpuTheErrorNamesTheSetting() {
    assertThatThrownBy(
            () ->
                new AssignedGpus(Map.of(), new Settings(new SparkConf(false)), null, null)
                    .first()
                    .require())
        .hasMessageContaining("spark.executor.resource.gpu.amount");
  }
}
