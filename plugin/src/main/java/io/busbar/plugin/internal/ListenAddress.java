package io.busbar.plugin.internal;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.NetworkInterface;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The address on which an executor listens.
 *
 * @param host the name by which peers reach it
 * @param bindAddress the local address that its sockets bind to
 */
record ListenAddress(String host, String bindAddress) {
  /** Returns the address of a network interface, preferring IPv4 to IPv6. */
  static ListenAddress on(String interfaceName) throws IOException {
    NetworkInterface named = NetworkInterface.getByName(interfaceName);
    Optional<String> address =
        Stream.ofNullable(named)
            .flatMap(NetworkInterface::inetAddresses)
            .filter(
                candidate -> candidate instanceof Inet4Address || !candidate.isLinkLocalAddress())
            .min(Comparator.comparing(candidate -> !(candidate instanceof Inet4Address)))
            .map(found -> found.getHostAddress().replaceFirst("%.*", ""));
    if (address.isEmpty()) {
      throw new IOException(
          Settings.INTERFACE.key()
              + " is '"
              + interfaceName
              + "', but this host has no such interface with an address. It has "
              + NetworkInterface.networkInterfaces()
                  .map(NetworkInterface::getName)
                  .sorted()
                  .toList()
              + ".");
    }
    return new ListenAddress(address.get(), address.get());
  }
}
