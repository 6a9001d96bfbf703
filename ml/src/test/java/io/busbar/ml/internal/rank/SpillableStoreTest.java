package io.busbar.ml.internal.rank;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpillableStoreTest {
  @TempDir Path folder;

  private record Box(String text, long bytes) implements SpillableStore.Sized {}

  @Test
  void itemsThatDoNotFitSpillAndCloseReleasesEverything() {
    var space = new TestSpillSpace(100, folder);
    try (SpillableStore store = new SpillableStore(space)) {
      var first = store.put(new Box("a", 60));
      var second = store.put(new Box("b", 60));
      assertThat(first.get().text).isEqualTo("a");
      assertThat(space.reads).isZero();
      assertThat(second.get().text).isEqualTo("b");
      assertThat(space.reads).isOne();

      first.set(new Box("grown", 101));
      second.set(new Box("back", 60));
      assertThat(first.get().text + second.get().text).isEqualTo("grownback");
      assertThat(space.reads).isEqualTo(2);

      store.reserveHeap(70);
      assertThat(space.used).isEqualTo(70);
      assertThat(store.availableBytes()).isEqualTo(30);
      assertThat(second.get().text).isEqualTo("back");
    }
    assertThat(space.used).isZero();
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aFailedSpillNamesTheLocalDirectorySetting() {
    try (SpillableStore store = new SpillableStore(new TestSpillSpace(0, folder.resolve("gone")))) {
      assertThatThrownBy(() -> store.put(new Box("a", 1))).hasMessageContaining("spark.local.dir");
    }
  }
}
