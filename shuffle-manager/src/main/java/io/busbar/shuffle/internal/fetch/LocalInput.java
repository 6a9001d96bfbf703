package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.StoredRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A range that this executor holds, read straight from the store. It is opened on first use. */
final class LocalInput implements RangeInput {

  private final FetchContext context;
  private final BlockRange range;

  /**
   * Bytes from a file, read ahead of {@code position}, so that small frames share a system call.
   */
  private final ByteBuffer ahead;

  private @Nullable StoredRange stored;
  private long position;

  /** Starts at {@code offset} in the range, and borrows {@code readAhead}. */
  LocalInput(FetchContext context, BlockRange range, long offset, ByteBuffer readAhead) {
    this.position = offset;
    this.context = context;
    this.range = range;
    this.ahead = readAhead.limit(0);
  }

  @Override
  public BlockRange range() {
    return range;
  }

  @Override
  public boolean hasRemaining() throws IOException {
    return position < stored().length();
  }

  @Override
  public void readFully(byte[] into, int offset, int length) throws IOException {
    StoredRange source = stored();
    int buffered = Math.min(length, ahead.remaining());
    ahead.get(into, offset, buffered);
    position += buffered;
    int rest = length - buffered;
    if (rest == 0) {
      return;
    }
    if (source.isInMemory() || rest >= ahead.capacity()) {
      source.read(position, ByteBuffer.wrap(into, offset + buffered, rest));
    } else {
      ahead
          .clear()
          .limit((int) Math.max(rest, Math.min(ahead.capacity(), source.length() - position)));
      source.read(position, ahead);
      ahead.flip().get(into, offset + buffered, rest);
    }
    position += rest;
  }

  @Override
  public void release() {
    if (stored != null) {
      stored.close();
      stored = null;
      context.metrics().addBlocks(range);
      context.metrics().addBytes(range.location(), position);
      context.metrics().addSameExecutorBytes(position);
    }
  }

  private StoredRange stored() throws IOException {
    if (stored == null) {
      stored =
          context
              .store()
              .open(
                  new MapOutputId(context.shuffleId(), range.mapId()), range.first(), range.end());
      if (stored == null) {
        throw new OutputMissingException();
      }
    }
    return stored;
  }
}
