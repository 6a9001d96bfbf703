/**
 * Keeps copies of map outputs in a Hadoop file system. Start with {@code StorageFolder}. May use
 * {@code store} and Hadoop.
 */
package io.busbar.shuffle.internal.storage;
