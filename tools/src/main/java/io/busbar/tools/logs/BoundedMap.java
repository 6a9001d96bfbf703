package io.busbar.tools.logs;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A map that evicts its oldest entries beyond a maximum size. A log may lack the events that would
 * remove them.
 */
final class BoundedMap<K, V> extends LinkedHashMap<K, V> {
  private static final long serialVersionUID = 1;

  private final int maxSize;

  BoundedMap(int maxSize) {
    this.maxSize = maxSize;
  }

  @Override
  protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
    return size() > maxSize;
  }
}
