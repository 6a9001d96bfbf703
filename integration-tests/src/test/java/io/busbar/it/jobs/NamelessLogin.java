package io.busbar.it.jobs;

import org.apache.hadoop.security.UserGroupInformation;

/**
 * An agent that lets Spark start under a user id with no name, which Hadoop's login refuses.
 * Spark's own image invents an entry in passwd for that; with this, Busbar still sees none.
 */
public final class NamelessLogin {
  private NamelessLogin() {}

  public static void premain(String unused) {
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser("nameless"));
  }
}
