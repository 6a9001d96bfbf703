package io.busbar.shuffle.internal.storage;

import io.busbar.shuffle.internal.store.MapOutputId;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.permission.FsPermission;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One application's folder in the storage. It has a folder for each shuffle, with one object for
 * each map output: the output's frames, as the executor stores them.
 *
 * <p>This relies on nothing that object stores lack. An object is written once, under a name that
 * no other writer uses, and is never renamed or appended to. It is read only after its writer has
 * reported it complete, in one pass, and without listing a folder. Thread-safe.
 */
public final class StorageFolder implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(StorageFolder.class);
  private static final int BUFFER_BYTES = 1 << 20;
  private static final FsPermission OWNER_ONLY = new FsPermission((short) 0700);
  private static final FsPermission OWNER_ONLY_FILE = new FsPermission((short) 0600);

  private final Path folder;
  private final FileSystem fileSystem;

  /** Has its own client, so that a job which closes Hadoop's shared one does not affect it. */
  public StorageFolder(String uri, Configuration hadoop) throws IOException {
    folder = new Path(uri);
    FileSystem opened = FileSystem.newInstance(folder.toUri(), hadoop);
    // Frames have checksums, so a second file of them for each object would be wasted.
    fileSystem =
        opened instanceof org.apache.hadoop.fs.LocalFileSystem local ? local.getRaw() : opened;
  }

  /**
   * Returns the URI of an application's folder. Its name ends in a random number, because attempts
   * share an id, and so do applications of different clusters.
   */
  public static String uriFor(String storage, String applicationId) {
    String name = applicationId.replaceAll("[^\\w.-]", "_");
    return new Path(
            storage, name + "-" + Long.toHexString(new java.security.SecureRandom().nextLong()))
        .toString();
  }

  /** Creates the folder, which only its owner may read where the file system has permissions. */
  public void create() throws IOException {
    if (!fileSystem.mkdirs(folder.getParent()) || !fileSystem.mkdirs(folder, OWNER_ONLY)) {
      throw new IOException("Cannot create " + folder);
    }
  }

  /** Writes an object. If that fails, nothing is left of it. */
  public void write(MapOutputId id, String uploader, InputStream frames) throws IOException {
    Path object = objectOf(id, uploader);
    try (FSDataOutputStream out =
        fileSystem.create(
            object,
            OWNER_ONLY_FILE,
            true,
            BUFFER_BYTES,
            fileSystem.getDefaultReplication(object),
            fileSystem.getDefaultBlockSize(object),
            null)) {
      try {
        org.apache.hadoop.io.IOUtils.copyBytes(frames, out, BUFFER_BYTES, false);
      } catch (IOException | RuntimeException e) {
        if (out.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) {
          out.abort(); // Closing would complete a multipart upload.
        }
        throw e;
      }
    } catch (IOException | RuntimeException e) {
      deleteQuietly(object);
      throw e;
    }
  }

  public InputStream read(MapOutputId id, String uploader) throws IOException {
    return new BufferedInputStream(
        fileSystem.open(objectOf(id, uploader), BUFFER_BYTES), BUFFER_BYTES);
  }

  /** Deletes an object that is not wanted, and its shuffle's folder if that is then empty. */
  public void delete(MapOutputId id, String uploader) {
    deleteQuietly(objectOf(id, uploader));
    deleteQuietly(folderOf(id.shuffleId()));
  }

  /** Deletes the application's folder if it is empty, since a late upload may have made it anew. */
  public void deleteIfEmpty() {
    deleteQuietly(folder);
  }

  public void deleteShuffle(int shuffleId) throws IOException {
    fileSystem.delete(folderOf(shuffleId), true);
  }

  public void deleteAll() throws IOException {
    fileSystem.delete(folder, true);
  }

  @Override
  public void close() throws IOException {
    fileSystem.close();
  }

  private Path folderOf(int shuffleId) {
    return new Path(folder, "shuffle-" + shuffleId);
  }

  private Path objectOf(MapOutputId id, String uploader) {
    return new Path(folderOf(id.shuffleId()), "map-" + id.mapId() + "-executor-" + uploader);
  }

  /** Deletes a file or an empty folder. */
  private void deleteQuietly(Path path) {
    try {
      fileSystem.delete(path, false);
    } catch (IOException | RuntimeException e) {
      LOG.debug("Busbar did not delete {}.", path, e);
    }
  }
}
