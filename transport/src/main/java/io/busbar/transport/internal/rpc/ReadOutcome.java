package io.busbar.transport.internal.rpc;

/** What a READ message says of a reply's leased ranges, in its label. */
final class ReadOutcome {
  /** The caller is done with them. */
  static final long DONE = 0;

  /** The same, but a card has read some, so it needs a CONFIRM that they were still leased. */
  static final long DONE_UNCHECKED = 1;

  /** It cannot read them, and wants them as pieces. */
  static final long OUT_OF_REACH = 2;

  private ReadOutcome() {}
}
