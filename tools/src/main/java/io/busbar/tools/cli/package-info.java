/**
 * What all commands share on the terminal: common options and exit statuses, text tables, the
 * progress bar and JSON. Start at {@link io.busbar.tools.cli.Commands}. It uses picocli and Gson,
 * and no other part of Busbar.
 */
package io.busbar.tools.cli;
