package io.busbar.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** It is in this module, since that has all the others on its class path. */
class DocumentedSettingsTest {
  @Test
  void theManualListsExactlyTheSettingsThatExist() throws IOException {
    String manual = Files.readString(Path.of("../docs/configuration.md"));

    assertThat(
            Pattern.compile("(?m)^\\| `(spark\\.busbar\\.[\\w.]+)`")
                .matcher(manual)
                .results()
                .map(row -> row.group(1)))
        .containsExactlyInAnyOrderElementsOf(Settings.all().stream().map(Setting::key).toList());
  }
}
