package io.busbar.transport.internal;

import java.util.List;
import java.util.function.ObjLongConsumer;

/** What a peer asks of a service. It must get one reply, from any thread. */
public interface RpcRequest {
  /** How many parts a reply may have. */
  int MAX_PARTS = 128;

  /**
   * What the way back can do.
   *
   * @param isStream whether it is TCP, which may be slow enough for compression to pay
   * @param mapsMemory whether the caller can read shared slabs where they lie
   * @param takesAnyMemory false if it must register memory, and this process may lock only little
   * @param sendsFiles whether it takes parts of files, which the kernel then sends by itself
   */
  record WayBack(
      boolean isStream, boolean mapsMemory, boolean takesAnyMemory, boolean sendsFiles) {}

  Peer from();

  byte[] bytes();

  WayBack wayBack();

  /** Names one more to be told of the reply's bytes, by path. Call it before the reply. */
  void countWith(ObjLongConsumer<String> counter);

  /**
   * Answers with the parts' bytes, one after another. They must stay open, and unchanged, until
   * {@code onEnd} runs: when the caller is done with them, or is dead.
   *
   * @param mayStay whether a caller that can map them may take its time to read them in place
   * @param onEnd runs once, on any thread, with no lock
   */
  void reply(MessageLabel label, List<RpcReplyPart> parts, boolean mayStay, Runnable onEnd);

  /** Answers with no bytes. */
  default void reply(MessageLabel label) {
    reply(label, List.of(), false, () -> {});
  }
}
