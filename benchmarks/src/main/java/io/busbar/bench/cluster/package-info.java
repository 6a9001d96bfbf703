/**
 * Clusters on one machine, for benchmarks and integration tests: Spark's standalone daemons, on
 * hosts that may be network namespaces. Start at {@link io.busbar.bench.cluster.StandaloneCluster}.
 * It uses only the tools' classes that start processes.
 */
package io.busbar.bench.cluster;
