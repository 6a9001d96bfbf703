package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.Serializable;
import java.util.EnumMap;
import java.util.Map;
import org.apache.spark.scheduler.SparkListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The first measurement of each kind of lane, which holds for the rest of an application. */
final class LinkCosts extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(LinkCosts.class);

  enum Lane {
    IN_AN_EXECUTOR,
    SHARED_MEMORY,
    LOOPBACK,
    NETWORK
  }

  record Known(@Nullable CostModel costs) implements Serializable {}

  record Settle(Lane lane, @Nullable CostModel measured) implements DriverRpc<Known> {
    @Override
    public Known answer(BusbarDriverPlugin driver) {
      return new Known(driver.service(LinkCosts.class, LinkCosts::new).settle(lane, measured));
    }
  }

  private final Map<Lane, CostModel> known = new EnumMap<>(Lane.class);

  private synchronized @Nullable CostModel settle(Lane lane, @Nullable CostModel measured) {
    if (measured != null && known.putIfAbsent(lane, measured) == null) {
      LOG.info("Busbar measured its lane {}: {}", lane, measured);
    }
    return known.get(lane);
  }
}
