package io.busbar.transport.internal.link.ucx;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;

/** These are the reasons that an executor logs when it falls back to Netty. */
class UcxLibraryTest {
  @Test
  void anArmHostIsToldWhy() throws IOException {
    UcxLibrary.checkPlatform("Linux", "amd64");
    assertThatThrownBy(() -> UcxLibrary.checkPlatform("Linux", "aarch64"))
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll("amd64", "aarch64");
  }

  @Test
  void aUcxThatIsTooOldIsNamedWithBothVersions() throws IOException {
    UcxLibrary.checkVersion("libucp.so.0", 1, 18);
    assertThatThrownBy(() -> UcxLibrary.checkVersion("libucp.so.0", 1, 13))
        .isInstanceOf(IOException.class)
        .hasMessageContainingAll("libucp.so.0 is UCX 1.13", "1.18");
  }
}
