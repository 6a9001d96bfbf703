/**
 * Access to native memory and native libraries. Start with {@link
 * io.busbar.memory.internal.RawMemory} for memory, and {@link
 * io.busbar.memory.internal.NativeBindings} for calls into C. This package uses only the JDK and a
 * private copy of JNA.
 */
package io.busbar.memory.internal;
