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

/**
 * The driver's record of what each type of link costs. The first measurement holds for the rest of
 * the application, so that all later groups choose alike and need not measure.
 */
final class LinkCosts extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(LinkCosts.class);

  enum LinkType {
    IN_AN_EXECUTOR,
    SHARED_MEMORY,
    LOOPBACK,
    NETWORK
  }

  record Known(@Nullable CostModel costs) implements Serializable {}

  record Agree(LinkType linkType, @Nullable CostModel measured) implements DriverRpc<Known> {
    @Override
    public Known answer(BusbarDriverPlugin driver) {
      return new Known(driver.service(LinkCosts.class, LinkCosts::new).agree(linkType, measured));
    }
  }

  private final Map<LinkType, CostModel> known = new EnumMap<>(LinkType.class);

  private synchronized @Nullable CostModel agree(LinkType linkType, @Nullable CostModel measured) {
    if (measured != null && known.putIfAbsent(linkType, measured) == null) {
      LOG.info("Busbar measured its links of type {}: {}", linkType, measured);
    }
    return known.get(linkType);
  }
}
