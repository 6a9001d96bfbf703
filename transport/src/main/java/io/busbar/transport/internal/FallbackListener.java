package io.busbar.transport.internal;

import org.slf4j.Logger;

/** Is told when the transport takes a slower path than it could. Called on any thread. */
public interface FallbackListener {
  /** Only writes the reason to the log. */
  FallbackListener LOG_ONLY = (log, reason) -> log.warn("{}", reason);

  /** Takes the logger of the class that has fallen back, and the reason as a whole sentence. */
  void onFallback(Logger log, String reason);
}
