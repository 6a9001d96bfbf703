package io.busbar.shuffle.internal.fetch;

public final class TestSpeeds {
  private TestSpeeds() {}

  /** Has seen replies arrive at a MiB a second. */
  public static WireCodecSelector slow() {
    var speed = new WireCodecSelector();
    for (int i = 0; i < 16; i++) {
      speed.record(speed.arrivedBytes(), 1 << 20, 1_000_000_000);
    }
    return speed;
  }
}
