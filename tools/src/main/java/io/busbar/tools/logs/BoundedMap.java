package io.busbar.tools.logs;

import java.util.LinkedHashMap;
import java.util.Map;

/** A map that forgets its oldest entries, as a log may lack the events that would remove them. */
final class BoundedMap<K, V> extends LinkedHashMap<K, V> {
  private static final long serialVersionUID = 1;

  private final int most;

  BoundedMap(int most) {
    this.most = most;
  }

  @Override
  protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
    return size() > most;
  }
}
