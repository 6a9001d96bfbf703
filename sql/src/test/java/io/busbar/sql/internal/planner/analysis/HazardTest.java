package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.analysis.Hazard.DEPENDS_ON_ORDER;
import static io.busbar.sql.internal.planner.analysis.Hazard.FAILS_BY_ORDER;
import static io.busbar.sql.internal.planner.analysis.Hazard.MAY_FAIL;
import static io.busbar.sql.internal.planner.analysis.Hazard.OPAQUE;
import static io.busbar.sql.internal.planner.analysis.Hazard.ROUNDS_BY_ORDER;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NumericEvalContext;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.SparkPartitionID;
import org.apache.spark.sql.catalyst.expressions.SparkVersion;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Option;

class HazardTest {
  private static Expression column(String type) {
    return new BoundReference(0, DataType.fromDDL(type), true);
  }

  private static NumericEvalContext in(String mode) {
    return new NumericEvalContext(EvalMode.withName(mode), true);
  }

  private static Set<Hazard> ofSum(String type, String mode) {
    return Hazard.of(new Sum(column(type), in(mode)));
  }

  @Test
  void aSubclassIsNotTrustedAsItsBaseClassIs() {
    assertThat(KnownClasses.roleOf(new ParquetFileFormat())).isEqualTo(Role.ORDERED_SOURCE);
    assertThat(KnownClasses.roleOf(new ParquetFileFormat() {})).isNotEqualTo(Role.ORDERED_SOURCE);
  }

  @Test
  void anExpressionThatIsNotListedIsOpaque() {
    assertThat(Hazard.of(new IsNull(column("int")))).isEmpty();
    assertThat(Hazard.of(new IsNull(new SparkVersion()))).containsExactly(OPAQUE);
    assertThat(Hazard.of(new IsNull(new SparkPartitionID()))).containsExactly(OPAQUE);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "long | ANSI | true",
        "long | LEGACY | false",
        "double | ANSI | false",
        "decimal(12, 2) | ANSI | false",
        "decimal(38, 2) | ANSI | true",
        "interval day | LEGACY | true"
      })
  void additionMayFailOnlyWhereItCanOverflow(String type, String mode, boolean mayFail) {
    assertThat(Hazard.of(new Add(column(type), column(type), in(mode))).contains(MAY_FAIL))
        .isEqualTo(mayFail);
  }

  @Test
  void divisionMayFailUnlessItsDivisorIsKnown() {
    assertThat(
            Hazard.of(
                new Remainder(column("int"), new Literal(7, DataType.fromDDL("int")), in("ANSI"))))
        .isEmpty();
    assertThat(Hazard.of(new Remainder(column("int"), column("int"), in("ANSI"))))
        .containsExactly(MAY_FAIL);
  }

  @ParameterizedTest
  @CsvSource({"int, long, false", "long, int, true", "string, int, true", "long, float, false"})
  void aCastMayFailUnlessItWidens(String from, String to, boolean mayFail) {
    var cast = new Cast(column(from), DataType.fromDDL(to), Option.empty(), EvalMode.ANSI());
    assertThat(Hazard.of(cast).contains(MAY_FAIL)).isEqualTo(mayFail);
  }

  @Test
  void aSumDependsOnOrderOnlyIfItRoundsOrCanOverflow() {
    assertThat(ofSum("int", "ANSI")).isEmpty();
    assertThat(ofSum("long", "LEGACY")).isEmpty();
    assertThat(ofSum("decimal(28, 2)", "TRY")).isEmpty();
    assertThat(ofSum("double", "ANSI")).containsExactly(ROUNDS_BY_ORDER);
    assertThat(ofSum("long", "ANSI")).contains(FAILS_BY_ORDER);
    assertThat(ofSum("long", "TRY")).contains(DEPENDS_ON_ORDER);
    assertThat(ofSum("decimal(29, 2)", "LEGACY")).contains(DEPENDS_ON_ORDER);
  }

  @Test
  void theLeastOfCollatedStringsDependsOnOrder() {
    assertThat(Hazard.of(new Min(column("string")))).isEmpty();
    assertThat(Hazard.of(new Min(column("string collate UTF8_LCASE"))))
        .containsExactly(DEPENDS_ON_ORDER);
  }
}
