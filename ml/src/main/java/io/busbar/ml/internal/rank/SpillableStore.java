package io.busbar.ml.internal.rank;

import static java.util.Objects.requireNonNull;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds a rank's working data on the heap while there is memory, and spills the rest to files.
 * Every pass reads all items in turn, which would defeat an LRU policy, so an item that has memory
 * keeps it. Not thread-safe.
 */
public final class SpillableStore implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SpillableStore.class);
  private static final int BUFFER_BYTES = 256 << 10;

  private final Space space;
  private final Set<Item<?>> items = new LinkedHashSet<>();
  private long reservedHeap;
  private boolean hasSpilled;

  /** The memory and the disk that a store may use. */
  public interface Space {
    /** Returns the most bytes that can be reserved. */
    long limit();

    boolean reserve(long bytes);

    void release(long bytes);

    Path newFile() throws IOException;

    OutputStream write(Path file) throws IOException;

    InputStream read(Path file) throws IOException;
  }

  /** A value that can estimate its size on the heap. */
  public interface Sized extends Serializable {
    long bytes();
  }

  public SpillableStore(Space space) {
    this.space = space;
  }

  public <T extends Sized> Item<T> put(T value) {
    Item<T> item = new Item<>();
    items.add(item);
    item.set(value);
    return item;
  }

  /** Returns how many bytes {@link #reserveHeap} can still reserve. */
  public long availableBytes() {
    return space.limit() - reservedHeap;
  }

  /** Reserves memory for data outside the store, spilling items if necessary. */
  public void reserveHeap(long bytes) {
    for (var next = items.iterator(); !space.reserve(bytes); next.next().spill()) {
      if (!next.hasNext()) {
        return; // Other tasks hold the executor's memory for now, so go on without a reservation.
      }
    }
    reservedHeap += bytes;
  }

  @Override
  public void close() {
    List.copyOf(items).forEach(Item::drop);
    space.release(reservedHeap);
    reservedHeap = 0;
  }

  /**
   * A handle on one value. After changing the value, call {@link #set} again, since {@link #get}
   * may have returned a copy that was read from a file.
   */
  public final class Item<T extends Sized> {
    private @Nullable T value;
    private long reserved;
    private @Nullable Path file;

    private Item() {}

    @SuppressWarnings("unchecked")
    public T get() {
      if (value != null) {
        return value;
      }
      try (var stored = new BufferedInputStream(space.read(requireNonNull(file)), BUFFER_BYTES);
          var in = new ObjectInputStream(stored)) {
        return (T) in.readObject();
      } catch (IOException | ClassNotFoundException e) {
        throw new IllegalStateException("A fit cannot read its own file " + file + ".", e);
      }
    }

    public void set(T next) {
      value = next;
      long more = next.bytes() - reserved;
      if (more > 0 && space.reserve(more)) {
        reserved += more;
      } else if (more > 0) {
        spill();
      }
    }

    public void drop() {
      items.remove(this);
      releaseHeap();
      try {
        if (file != null) {
          Files.deleteIfExists(file);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void spill() {
      if (value == null) {
        return;
      }
      if (!hasSpilled) {
        hasSpilled = true;
        LOG.info(
            "This rank keeps some of its working data on disk: it has {} bytes of memory.",
            space.limit());
      }
      try {
        file = file == null ? space.newFile() : file;
        try (var stored = new BufferedOutputStream(space.write(file), BUFFER_BYTES);
            var out = new ObjectOutputStream(stored)) {
          out.writeObject(value);
        }
      } catch (IOException e) {
        throw new UncheckedIOException("A fit cannot write to spark.local.dir.", e);
      }
      releaseHeap();
    }

    private void releaseHeap() {
      value = null;
      space.release(reserved);
      reserved = 0;
    }
  }
}
