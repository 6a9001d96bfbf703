package io.busbar.transport.internal.rpc;

/** The values of a READ message's label, which say what became of a reply's leased ranges. */
final class ReadOutcome {
  /** The caller is done with them. */
  static final long DONE = 0;

  /** The caller is done, but read some by RDMA. It needs a CONFIRM that they were still leased. */
  static final long DONE_UNCHECKED = 1;

  /** The caller cannot access them, and asks for them as pieces. */
  static final long OUT_OF_REACH = 2;

  private ReadOutcome() {}
}
