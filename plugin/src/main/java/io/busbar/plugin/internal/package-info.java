/**
 * The Spark plugin: the settings, each executor's runtime, and the RPCs between executors and the
 * driver.
 *
 * <p>Start with {@code BusbarExecutorPlugin} and {@code ExecutorRuntime} for an executor, and with
 * {@code BusbarDriverPlugin} for the driver. {@code Settings} explains how to add a setting, and
 * {@code PluginModule} how a module hooks in.
 *
 * <p>May use the memory and transport modules, and Spark's core. It never names a module above it.
 */
package io.busbar.plugin.internal;
