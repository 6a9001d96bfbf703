package io.busbar.plugin.internal.status;

/** The names of the driver's metrics for copies of map output. docs/monitoring.md lists them. */
public final class CopyMetrics {
  public static final String COPIED = "copies.outputs";
  public static final String COPIED_BYTES = "copies.bytes";
  public static final String UPLOADED = "copies.uploadedOutputs";
  public static final String UPLOADED_BYTES = "copies.uploadedBytes";
  public static final String RESTORED = "copies.restoredOutputs";
  public static final String RESTORED_BYTES = "copies.restoredBytes";
  public static final String SAVED_TASKS = "copies.savedMapTasks";

  private CopyMetrics() {}
}
