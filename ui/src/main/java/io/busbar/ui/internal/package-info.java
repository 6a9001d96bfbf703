/**
 * Busbar's tab in Spark's UI.
 *
 * <p>Start with {@code StatusPage}, which renders the HTML. {@code UiModule} adds the tab to a
 * running application, and {@code HistoryPlugin} adds it to the history server. May use the plugin
 * module and Spark's core.
 */
package io.busbar.ui.internal;
