package io.busbar.plugin.internal;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.NetworkInterface;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Where an executor listens.
 *
 * @param host the name by which peers reach it
 */
record ListenAddress(String host, String bindAddress) {
  /** Returns the address of a network interface, an IPv4 one if it has both kinds. */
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
