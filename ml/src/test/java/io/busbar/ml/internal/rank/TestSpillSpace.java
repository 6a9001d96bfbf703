package io.busbar.ml.internal.rank;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A memory limit and a folder, which counts the bytes reserved and the files read. */
public final class TestSpillSpace implements SpillableStore.Space {
  public long used;
  public int reads;

  private final long limit;
  private final Path folder;

  public TestSpillSpace(long limit, Path folder) {
    this.limit = limit;
    this.folder = folder;
  }

  @Override
  public long limit() {
    return limit;
  }

  @Override
  public boolean reserve(long bytes) {
    boolean fits = used + bytes <= limit;
    used += fits ? bytes : 0;
    return fits;
  }

  @Override
  public void release(long bytes) {
    used -= bytes;
  }

  @Override
  public Path newFile() throws IOException {
    return Files.createTempFile(folder, "item", "");
  }

  @Override
  public OutputStream write(Path file) throws IOException {
    return Files.newOutputStream(file);
  }

  @Override
  public InputStream read(Path file) throws IOException {
    reads++;
    return Files.newInputStream(file);
  }
}
