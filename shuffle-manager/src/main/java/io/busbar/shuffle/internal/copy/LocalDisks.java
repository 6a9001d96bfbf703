package io.busbar.shuffle.internal.copy;

import java.io.File;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.Set;

/** The free space in Spark's local directories, of which copies must leave enough for the job. */
final class LocalDisks {
  private final Set<FileStore> disks = new HashSet<>();
  private final long freeAtStart;

  LocalDisks(File[] directories) throws IOException {
    for (File directory : directories) {
      disks.add(Files.getFileStore(directory.toPath()));
    }
    freeAtStart = freeBytes();
  }

  /** Returns the default limit on the copies that an executor takes. */
  long halfOfFreeBytes() {
    return freeAtStart / 2;
  }

  /** Other executors may share the disks, and the job's own files grow. So each copy is checked. */
  boolean hasRoomFor(long bytes) throws IOException {
    return freeBytes() - bytes >= freeAtStart / 4;
  }

  private long freeBytes() throws IOException {
    long free = 0;
    for (FileStore disk : disks) {
      free += disk.getUsableSpace();
    }
    return free;
  }
}
