package io.busbar.sql.internal.sort;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Where a sorter puts its runs. */
public interface SpillStorage {
  /** One file, which is written once and then read once. */
  interface Spill {
    OutputStream write() throws IOException;

    InputStream read() throws IOException;

    long storedBytes();

    void delete();
  }

  Spill create();
}
