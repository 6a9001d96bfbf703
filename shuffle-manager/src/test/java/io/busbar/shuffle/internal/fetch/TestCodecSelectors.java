package io.busbar.shuffle.internal.fetch;

public final class TestCodecSelectors {
  private TestCodecSelectors() {}

  /** Returns a selector that has measured replies at 1 MiB/s, and so asks for compression. */
  public static WireCodecSelector forSlowLink() {
    var selector = new WireCodecSelector();
    for (int i = 0; i < 16; i++) {
      selector.record(selector.arrivedBytes(), 1 << 20, 1_000_000_000);
    }
    return selector;
  }
}
