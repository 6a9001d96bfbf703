/**
 * {@code busbar demo}: {@link io.busbar.tools.demo.DemoCommand} runs {@code DemoJob} on a local
 * cluster. It may use {@code cli} and {@code launch}, but not Spark.
 */
package io.busbar.tools.demo;
