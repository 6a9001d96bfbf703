package io.busbar.transport.internal;

import java.util.List;
import java.util.function.ObjLongConsumer;

/** A peer's request, as a service sees it. The service must reply exactly once, from any thread. */
public interface RpcRequest {
  /** How many parts a reply may have. */
  int MAX_PARTS = 128;

  /**
   * The capabilities of the connection that will carry the reply.
   *
   * @param isStream whether it is TCP, which may be slow enough for compression to pay
   * @param mapsMemory whether the caller can read shared slabs in place
   * @param takesAnyMemory false if memory must be registered with a NIC, and this process has a
   *     limit on locked memory
   * @param sendsFiles whether it takes {@link RpcReplyPart.InFile} parts, which go by {@code
   *     sendfile}
   */
  record ReplyPath(
      boolean isStream, boolean mapsMemory, boolean takesAnyMemory, boolean sendsFiles) {}

  Peer from();

  byte[] bytes();

  ReplyPath replyPath();

  /**
   * Sets a callback that receives the reply's byte counts by path, in addition to the transport's
   * own counters. Call it before replying.
   */
  void onBytesSent(ObjLongConsumer<String> counter);

  /**
   * Replies with the concatenated parts. They must stay open and unchanged until {@code onEnd}
   * runs, which is when the caller is done with them or is dead.
   *
   * @param mayReadInPlace whether a caller that can map the parts may keep reading them in place
   *     for as long as it likes, rather than copy them at once
   * @param onEnd runs once, on any thread, with no lock held
   */
  void reply(MessageLabel label, List<RpcReplyPart> parts, boolean mayReadInPlace, Runnable onEnd);

  /** Answers with no bytes. */
  default void reply(MessageLabel label) {
    reply(label, List.of(), false, () -> {});
  }
}
