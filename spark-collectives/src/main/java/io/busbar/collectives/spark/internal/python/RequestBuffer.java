package io.busbar.collectives.spark.internal.python;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.busbar.collectives.CollectiveException;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.SharedSemaphore;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Shared memory through which a Python worker makes one request at a time. The reply overwrites it.
 *
 * <pre>
 *   0  a semaphore, posted for each request
 *  64  a semaphore, posted for each reply
 * 128  the {@link WorkerRequest}; in a reply, 0 or the kind of failure
 * 136  the length of the text
 * 144  14 words of 8 bytes: arguments, or results
 * 256  the text
 * </pre>
 */
final class RequestBuffer {
  static final int BYTES = 16 << 10;

  private static final int REPLY_SEMAPHORE = 64;
  private static final int CODE = 128;
  private static final int TEXT_LENGTH = 136;
  private static final int WORDS = 144;
  private static final int WORD_COUNT = 14;
  private static final int TEXT = 256;

  private static final long DONE = 0;
  private static final long BAD_ARGUMENT = -1;
  private static final long BAD_STATE = -2;
  private static final long CALL_FAILED = -3;

  /** The next call of a loop comes within this, and then costs no wake-up. */
  private static final long POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  private final long address;
  private final SharedSemaphore requests;
  private final SharedSemaphore replies;
  private volatile boolean stopped;

  /** Whoever uses it keeps the memory mapped. */
  RequestBuffer(PooledBuffer memory, long offset) {
    address = memory.address() + Objects.checkFromIndexSize(offset, BYTES, memory.length());
    requests = new SharedSemaphore(address);
    replies = new SharedSemaphore(address + REPLY_SEMAPHORE);
  }

  /** Answers requests until it is stopped. */
  void serve(Consumer<RequestBuffer> answer) {
    while (awaitRequest()) {
      long code = DONE;
      try {
        answer.accept(this);
      } catch (Throwable e) { // The worker waits for a reply, whatever happens.
        code =
            e instanceof CollectiveException
                ? CALL_FAILED
                : e instanceof IllegalArgumentException ? BAD_ARGUMENT : BAD_STATE;
        setText(describe(e));
      }
      RawMemory.putLong(address + CODE, code);
      replies.post();
    }
  }

  void stop() {
    stopped = true;
    requests.post();
  }

  static String describe(Throwable failure) {
    return failure instanceof Error || failure.getMessage() == null
        ? failure.toString()
        : failure.getMessage();
  }

  WorkerRequest request() {
    return WorkerRequest.numbered(RawMemory.getLong(address + CODE));
  }

  long word(int index) {
    return RawMemory.getLong(addressOfWord(index));
  }

  int intWord(int index) {
    long word = word(index);
    if (word != (int) word) {
      throw new IllegalArgumentException("A rank, color or key cannot be " + word + ".");
    }
    return (int) word;
  }

  void setWords(long... words) {
    for (int i = 0; i < words.length; i++) {
      RawMemory.putLong(addressOfWord(i), words[i]);
    }
  }

  String text() {
    long length = RawMemory.getLong(address + TEXT_LENGTH);
    Objects.checkFromIndexSize(TEXT, length, BYTES);
    return UTF_8.decode(RawMemory.view(address + TEXT, (int) length)).toString();
  }

  /** Cuts a text that is too long. */
  void setText(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    int length = Math.min(bytes.length, BYTES - TEXT);
    RawMemory.view(address + TEXT, length).put(bytes, 0, length);
    RawMemory.putLong(address + TEXT_LENGTH, length);
  }

  private long addressOfWord(int index) {
    return address + WORDS + (long) Objects.checkIndex(index, WORD_COUNT) * Long.BYTES;
  }

  @SuppressWarnings("ThreadPriorityCheck")
  private boolean awaitRequest() {
    long start = System.nanoTime();
    while (!stopped
        && !(System.nanoTime() - start < POLL_NANOS ? requests.tryTake() : requests.take())) {
      Thread.yield();
    }
    return !stopped;
  }
}
