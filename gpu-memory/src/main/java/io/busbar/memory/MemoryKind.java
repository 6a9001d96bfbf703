package io.busbar.memory;

/** Where a buffer's bytes live. The kind is always stated, never guessed from an address. */
public enum MemoryKind {
  /** Ordinary memory outside the Java heap. */
  HOST,
  /** Page-locked host memory, which a GPU copies to and from at full speed. */
  PINNED,
  /** Memory of the executor's GPU. */
  DEVICE
}
