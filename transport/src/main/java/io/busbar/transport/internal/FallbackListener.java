package io.busbar.transport.internal;

import org.slf4j.Logger;

/** Notified when the transport falls back to a slower path. It may be called on any thread. */
public interface FallbackListener {
  /** Only writes the reason to the log. */
  FallbackListener LOG_ONLY = (log, reason) -> log.warn("{}", reason);

  /**
   * Reports one fallback.
   *
   * @param log the logger of the class that has fallen back
   * @param reason a complete sentence
   */
  void onFallback(Logger log, String reason);
}
