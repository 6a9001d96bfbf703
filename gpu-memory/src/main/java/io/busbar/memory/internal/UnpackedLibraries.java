package io.busbar.memory.internal;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Temporary files that hold native libraries extracted from the jar. A container's temporary folder
 * may be read-only or mounted noexec, so Spark's local directories and the working directory are
 * tried next. Thread-safe.
 */
final class UnpackedLibraries {
  private final List<File> files = new ArrayList<>();

  /**
   * Extracts a library and returns its file URL. The path is not URL-encoded, because JUCX would
   * not decode it.
   */
  synchronized URL copy(URL library) {
    List<String> folders =
        Stream.of(
                System.getProperty("java.io.tmpdir"),
                System.getenv("SPARK_LOCAL_DIRS"),
                System.getenv("LOCAL_DIRS"),
                System.getenv("SPARK_EXECUTOR_DIRS"),
                System.getProperty("spark.local.dir"),
                System.getProperty("user.dir"))
            .filter(Objects::nonNull)
            .flatMap(list -> Stream.of(list.split("[,:]", -1)))
            .toList();
    IOException failure = null;
    for (String folder : folders) {
      try {
        Path file =
            Files.createTempFile(
                Path.of(folder), "busbar-", "-" + new File(library.getPath()).getName());
        files.add(file.toFile());
        if (file.toFile().setExecutable(true) && Files.isExecutable(file)) {
          try (InputStream in = library.openStream();
              OutputStream out = Files.newOutputStream(file)) {
            in.transferTo(out);
          }
          return new URL("file", "", file.toAbsolutePath().toString());
        }
      } catch (IOException e) {
        failure = e;
      }
    }
    delete();
    throw new LinkageError(
        "none of "
            + folders
            + " can hold a native library. Give spark.local.dir a volume that is writable and not"
            + " noexec",
        failure);
  }

  synchronized void delete() {
    files.forEach(File::delete);
    files.clear();
  }
}
