package io.busbar.ml.internal.als;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.busbar.collectives.internal.communicator.InProcessRanks;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TestSpillSpace;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.TestCheckpoints;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.status.Fallbacks;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Runs ALS on ranks that are threads, and checks that the factors solve their equations. */
class AlsRankTest {
  private static final int RATINGS = 1500;
  private static final double REG_PARAM = 0.1;
  private static final double ALPHA = 3;

  /**
   * A memory limit too small to gather all users' factors, or to hold the most rated item in one
   * page.
   */
  private static final long LOW_MEMORY = 6000;

  @TempDir Path folder;

  private final int[] ratings = new int[RATINGS * RatingsRouter.FIELDS];

  private final Fallbacks fallbacks = new Fallbacks();
  private AssignedGpu gpu;
  private Checkpoints checkpoints = Checkpoints.NONE;

  AlsRankTest() {
    var random = new SplittableRandom(3);
    for (int at = 0; at < ratings.length; at += RatingsRouter.FIELDS) {
      ratings[at] = random.nextInt(-100, 100) * 21_000_000;
      ratings[at + 1] = (int) (Math.pow(random.nextDouble(), 4) * 40);
      ratings[at + 2] = Float.floatToRawIntBits(random.nextInt(-1, 6));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "1, false, false",
    "4, true, false",
    "7, false, false",
    "9, true, false",
    "5, false, true"
  })
  void eachUsersFactorMinimizesItsLoss(int numFactors, boolean implicit, boolean nonNegative)
      throws Exception {
    var found =
        run(
            3,
            Long.MAX_VALUE,
            new AlsConfig(numFactors, 2, REG_PARAM, implicit, ALPHA, nonNegative, 4, 3, 1));
    Map<Integer, float[]> items = found.get(RatingsRouter.ITEMS);
    assertThat(found.get(RatingsRouter.USERS)).hasSize(200);
    found
        .get(RatingsRouter.USERS)
        .forEach(
            (user, factor) -> {
              double[] gradient = gradient(user, factor, items, implicit);
              for (int j = 0; j < numFactors; j++) {
                if (nonNegative && factor[j] == 0) {
                  assertThat(gradient[j]).isGreaterThan(-1e-3);
                } else {
                  assertThat(gradient[j]).isCloseTo(0, within(1e-3));
                  assertThat(factor[j] > 0 || !nonNegative).isTrue();
                }
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"0, false", "3, false", "3, true"})
  void factorsAreTheSameOnAnyRanksWhetherGatheredOrFetched(int steps, boolean implicit)
      throws Exception {
    var config = new AlsConfig(6, steps, REG_PARAM, implicit, ALPHA, false, 4, 3, 1);
    assertSame(run(1, Long.MAX_VALUE, config), run(5, LOW_MEMORY, config));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aGpuGivesTheSameFactorsEvenWhenRowsSpanPages(boolean implicit) throws Exception {
    var config = new AlsConfig(6, 2, REG_PARAM, implicit, ALPHA, false, 4, 3, 1);
    try (Gpu real = new Gpu(TestGpus.realDriver(), Duration.ofSeconds(30))) {
      var expected = run(1, Long.MAX_VALUE, config);
      gpu = new AssignedGpu(real, "0", 0, "");
      assertSame(expected, run(2, Long.MAX_VALUE, config));
      assertSame(expected, run(5, LOW_MEMORY, config));
      assertThat(real.kernelTimer().count()).isGreaterThan(30);
    }
    assertThat(fallbacks.counts()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 6})
  void aRankWhoseGpuFailsGoesOnWithTheSameFactors(int launch) throws Exception {
    var config = new AlsConfig(6, 2, REG_PARAM, true, ALPHA, false, 4, 3, 1);
    try (Gpu real = TestGpus.failingAt(launch)) {
      var expected = run(1, Long.MAX_VALUE, config);
      gpu = new AssignedGpu(real, "0", 0, "");
      assertSame(expected, run(2, Long.MAX_VALUE, config));
    }
    assertThat(fallbacks.counts().values()).containsExactly(1L);
  }

  private static void assertSame(
      List<Map<Integer, float[]>> expected, List<Map<Integer, float[]>> found) {
    for (int side = 0; side < RatingsRouter.SIDES; side++) {
      Map<Integer, float[]> expectedSide = expected.get(side);
      assertThat(found.get(side)).containsOnlyKeys(expectedSide.keySet());
      found
          .get(side)
          .forEach(
              (id, factor) ->
                  assertThat(factor).containsExactly(expectedSide.get(id), within(1e-5f)));
    }
  }

  @Test
  void singularEquationsAndTooLittleMemoryFallBackToMllib() {
    assertThatThrownBy(
            () -> run(2, Long.MAX_VALUE, new AlsConfig(30, 1, 0, false, 1, false, 1, 1, 1)))
        .isInstanceOf(FallbackToMllib.class)
        .hasMessageContaining("singular");
    assertThatThrownBy(() -> run(2, LOW_MEMORY, new AlsConfig(30, 1, 1, false, 1, false, 1, 1, 1)))
        .isInstanceOf(FallbackToMllib.class)
        .hasMessageContaining("does not fit");
  }

  private double[] gradient(
      int user, float[] factor, Map<Integer, float[]> items, boolean implicit) {
    double[] gradient = new double[factor.length];
    for (float[] item : implicit ? items.values() : List.<float[]>of()) {
      add(gradient, item, dot(factor, item));
    }
    for (int at = 0; at < ratings.length; at += RatingsRouter.FIELDS) {
      if (ratings[at] == user) {
        float[] item = items.get(ratings[at + 1]);
        double rating = Float.intBitsToFloat(ratings[at + 2]);
        double extra = ALPHA * Math.abs(rating);
        add(
            gradient,
            item,
            implicit
                ? extra * dot(factor, item) - (rating > 0 ? 1 + extra : 0)
                : dot(factor, item) - rating);
        add(gradient, factor, implicit && rating <= 0 ? 0 : REG_PARAM);
      }
    }
    return gradient;
  }

  @Test
  void theFactorsAreTheSameIfTheFitPausesAfterEveryStep() throws Exception {
    var config = new AlsConfig(4, 5, REG_PARAM, false, ALPHA, false, 4, 3, 1);
    var expected = run(2, Long.MAX_VALUE, config).get(RatingsRouter.USERS);
    var always = new TestCheckpoints();
    checkpoints = always;
    var found = always.runToTheEnd(pauses -> () -> run(3 - pauses % 3, Long.MAX_VALUE, config));
    assertThat(always.pauses).isEqualTo(4);
    expected.forEach(
        (id, factor) ->
            assertThat(found.get(RatingsRouter.USERS).get(id))
                .containsExactly(factor, within(1e-4f)));
  }

  private static double dot(float[] a, float[] b) {
    double sum = 0;
    for (int j = 0; j < a.length; j++) {
      sum += (double) a[j] * b[j];
    }
    return sum;
  }

  private static void add(double[] sum, float[] vector, double times) {
    Arrays.setAll(sum, j -> sum[j] + times * vector[j]);
  }

  private List<Map<Integer, float[]>> run(int ranks, long memory, AlsConfig config)
      throws Exception {
    List<Tuple2<Integer, int[]>> routed = new ArrayList<>();
    new RatingsRouter(List.of(ratings).iterator(), ranks).forEachRemaining(routed::add);
    List<List<FactorSide>> ofRanks =
        InProcessRanks.run(
            ranks,
            gpu == null ? null : gpu.gpu(),
            comm -> {
              var space = new TestSpillSpace(memory, folder);
              try (SpillableStore store = new SpillableStore(space);
                  TaskGpu device = new TaskGpu(gpu, fallbacks)) {
                var own =
                    routed.stream().filter(chunk -> chunk._1() == comm.rank()).map(Tuple2::_2);
                List<FactorSide> sides =
                    AlsRank.run(comm, store, device, checkpoints, config, RATINGS, own.iterator());
                assertThat(
                        sides.get(RatingsRouter.ITEMS).pages.get(0).get().fetchCounts().length > 0)
                    .as("fetches")
                    .isEqualTo(memory == LOW_MEMORY);
                return sides;
              } catch (FitPaused pause) {
                return List.<FactorSide>of();
              }
            });
    if (ofRanks.get(0).isEmpty()) {
      return null;
    }
    List<Map<Integer, float[]>> factors = List.of(new TreeMap<>(), new TreeMap<>());
    int numFactors = config.numFactors();
    for (List<FactorSide> sides : ofRanks) {
      for (int s = 0; s < RatingsRouter.SIDES; s++) {
        FactorSide side = sides.get(s);
        for (int i = 0; i < side.ids.length; i++) {
          float[] factor = Arrays.copyOfRange(side.factors, i * numFactors, (i + 1) * numFactors);
          assertThat(factors.get(s).put(side.ids[i], factor)).isNull();
        }
      }
    }
    return factors;
  }
}
