package io.busbar.ml.internal;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Saves an estimator. Inside a fitted model it saves MLlib's class name, so that every model loads
 * without Busbar. Anywhere else it saves Busbar's, so that the loaded estimator trains with Busbar.
 *
 * <p>Spark does not tell a writer what contains it, so this inspects the parent folders. Scala's
 * writers and Python's, also over Spark Connect, share one layout, and write a folder's metadata
 * first:
 *
 * <pre>
 * metadata          the owner's class
 * classifier        of OneVsRest, or its model
 * estimator         of CrossValidator or TrainValidationSplit, or their models
 * stages/N_UID      of a pipeline
 * epm_PARAMETER_N   a value in a tuning's grid
 * </pre>
 *
 * <p>Only the values of a parameter grid are written before their owner's metadata. They always get
 * MLlib's class name.
 */
public final class EstimatorWriter extends DefaultParamsWriter {
  private static final Pattern GRID_VALUE = Pattern.compile("epm_\\w+\\d");
  private static final Pattern MODEL_METADATA = Pattern.compile("\\{\"class\":\"[^\"]*Model\"");
  private static final int CLASS_NAME_BYTES = 1024;

  private final Params estimator;

  public EstimatorWriter(Params estimator) {
    super(estimator);
    this.estimator = estimator;
  }

  @Override
  public void saveImpl(String path) {
    try {
      Params saved = isInModel(new Path(path)) ? EstimatorConverter.toSave(estimator) : estimator;
      new DefaultParamsWriter(saved).session(sparkSession()).saveImpl(path);
    } catch (IOException e) {
      Platform.throwException(e); // Unwrapped, since save declares it.
    }
  }

  private boolean isInModel(Path folder) throws IOException {
    if (GRID_VALUE.matcher(folder.getName()).matches()) {
      return true;
    }
    Path owner = ownerOf(folder);
    return owner != null && (isModel(owner) || isInModel(owner));
  }

  private static @Nullable Path ownerOf(Path folder) {
    Path parent = folder.getParent();
    if (folder.getName().equals("classifier") || folder.getName().equals("estimator")) {
      return parent;
    }
    return parent != null && parent.getName().equals("stages") ? parent.getParent() : null;
  }

  private boolean isModel(Path folder) throws IOException {
    Configuration conf = sparkSession().sessionState().newHadoopConf();
    FileSystem files = folder.getFileSystem(conf);
    Path metadata = new Path(folder, "metadata");
    if (!files.exists(metadata)) {
      return false;
    }
    for (FileStatus part : files.listStatus(metadata, file -> file.getName().startsWith("part-"))) {
      CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(part.getPath());
      try (InputStream stored = files.open(part.getPath());
          InputStream text = codec == null ? stored : codec.createInputStream(stored)) {
        String start = new String(text.readNBytes(CLASS_NAME_BYTES), StandardCharsets.UTF_8);
        if (MODEL_METADATA.matcher(start).lookingAt()) {
          return true;
        }
      }
    }
    return false;
  }
}
