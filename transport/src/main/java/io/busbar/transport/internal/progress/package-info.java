/**
 * Each shard's lock and progress thread, and how callers wait. Start with {@link
 * io.busbar.transport.internal.progress.ProgressWorker}. This package uses only {@code link}.
 */
package io.busbar.transport.internal.progress;
