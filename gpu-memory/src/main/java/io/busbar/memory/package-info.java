/**
 * The public types for off-heap memory: {@link io.busbar.memory.Buffer}, which is the place to
 * start, its {@link io.busbar.memory.MemoryKind}, and the {@link io.busbar.memory.DataType} of its
 * elements. This package uses only the JDK.
 */
package io.busbar.memory;
