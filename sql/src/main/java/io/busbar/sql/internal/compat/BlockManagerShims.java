package io.busbar.sql.internal.compat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.reflect.ClassTag$;

/** Calls {@code BlockManager.putBytes}, which has two more optional arguments from Spark 4.3. */
public final class BlockManagerShims {
  private static final Method PUT_BYTES =
      Arrays.stream(BlockManager.class.getMethods())
          .filter(method -> method.getName().equals("putBytes"))
          .findFirst()
          .orElseThrow();

  private BlockManagerShims() {}

  /** Stores a block on disk, and tells the driver that this executor has it. */
  public static void putOnDisk(BlockManager blocks, BlockId id, ChunkedByteBuffer bytes)
      throws IOException {
    List<Object> arguments = new ArrayList<>(List.of(id, bytes, StorageLevel.DISK_ONLY(), true));
    try {
      while (arguments.size() < PUT_BYTES.getParameterCount() - 1) {
        arguments.add(
            BlockManager.class
                .getMethod("putBytes$default$" + (arguments.size() + 1))
                .invoke(blocks));
      }
      arguments.add(ClassTag$.MODULE$.Any());
      PUT_BYTES.invoke(blocks, arguments.toArray());
    } catch (ReflectiveOperationException e) {
      throw new IOException(id + " could not be stored.", e);
    }
  }
}
