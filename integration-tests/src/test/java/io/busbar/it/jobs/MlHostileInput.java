package io.busbar.it.jobs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A small input in which one column has extreme numbers.
 *
 * @param column label (with rating), class, weight, feature (the second), or features (all numbers)
 */
record MlHostileInput(String column, Change change, double size) {
  private static final int ROWS = 1010;
  private static final int NUMBERS = 4;
  private static final int CATEGORIES = 5;

  enum Change {
    /** Every value is multiplied by the size. */
    SCALED,
    /** Every value is the size. */
    CONSTANT,
    /** One value in 101 is the size, and those rows are highest in the fourth feature. */
    MARKED,
    /** One value in 7 is the size, and no feature tells which. */
    SCATTERED,
    /** The values of one category are multiplied by the size. */
    CATEGORY,
    /** Every value gets a factor of its own, between the size and its inverse. */
    SPREAD
  }

  static MlHostileInput parse(String column, String change, String size) {
    return new MlHostileInput(
        column, Change.valueOf(change.toUpperCase(Locale.ROOT)), Double.parseDouble(size));
  }

  List<Vector> features() {
    return IntStream.range(0, ROWS).mapToObj(i -> (Vector) row(i).get(0)).toList();
  }

  /** With two partitions, the order in which tasks finish changes none of MLlib's sums. */
  Dataset<Row> on(Driver driver, boolean reversed) {
    List<Row> rows = new ArrayList<>(IntStream.range(0, ROWS).mapToObj(this::row).toList());
    if (reversed) {
      Collections.reverse(rows);
    }
    Attribute[] attributes = new Attribute[NUMBERS + 1];
    Arrays.fill(attributes, NumericAttribute.defaultAttr());
    attributes[NUMBERS] = NominalAttribute.defaultAttr().withNumValues(CATEGORIES);
    StructType schema =
        new StructType()
            .add(
                "features",
                SQLDataTypes.VectorType(),
                false,
                new AttributeGroup("features", attributes).toMetadata())
            .add("rating", DataTypes.DoubleType)
            .add("label", DataTypes.DoubleType)
            .add("class", DataTypes.DoubleType)
            .add("weight", DataTypes.DoubleType)
            .add("user", DataTypes.IntegerType)
            .add("item", DataTypes.IntegerType);
    return driver.spark.createDataFrame(driver.context.parallelize(rows, 2), schema);
  }

  private Row row(int i) {
    var random = new SplittableRandom(i);
    int category = random.nextInt(CATEGORIES);
    double[] x = {
      random.nextGaussian(),
      random.nextGaussian(),
      random.nextInt(4) * 2 - 3,
      i % 101 == 100 ? 1 : 0,
      category
    };
    double score = x[0] + x[1] + x[2] / 2 + category * 3 % 5 - 2 + random.nextGaussian();
    double weight = column.equals("weight") ? random.nextDouble(0.5, 2) : 1;
    for (int j = 0; j < NUMBERS; j++) {
      x[j] = changed(j == 1 && column.equals("feature") ? column : "features", x[j], i, category);
    }
    return RowFactory.create(
        Vectors.dense(x),
        changed("label", score, i, category),
        changed("class", score > 0 ? 1 : 0, i, category),
        changed("class", score < -1 ? 0 : score < 1 ? 1 : 2, i, category),
        changed("weight", weight, i, category),
        i % 37,
        i % 29);
  }

  private double changed(String name, double value, int row, int category) {
    if (!name.equals(column)) {
      return value;
    }
    return switch (change) {
      case SCALED -> value * size;
      case CONSTANT -> size;
      case MARKED -> row % 101 == 100 ? size : value;
      case SCATTERED -> row % 7 == 3 ? size : value;
      case CATEGORY -> category == 2 ? value * size : value;
      case SPREAD -> value * Math.pow(size, new SplittableRandom(~row).nextDouble(-1, 1));
    };
  }
}
