package io.busbar.transport.internal.link.ucx.jucx;

import org.openucx.jucx.UcxException;

/**
 * JNA bindings for UCP functions. They cover what JUCX lacks, and the data path, where JUCX would
 * allocate several objects and JNI references for each message.
 *
 * <p>A {@code ucs_status_t} is one byte. A function that starts an operation returns 0 if it has
 * completed, a negative status if it has failed, or else a request handle.
 */
final class Ucp {
  static final byte OK = 0;
  static final byte IN_PROGRESS = 1;

  private Ucp() {}

  static void check(byte status) {
    if (status != OK) {
      throw new UcxException(ucs_status_string(status));
    }
  }

  static native long ucp_am_send_nbx(
      long endpoint,
      int id,
      long header,
      long headerBytes,
      long buffer,
      long bytes,
      long parameters);

  static native long ucp_am_recv_data_nbx(
      long worker, long descriptor, long buffer, long bytes, long parameters);

  static native long ucp_get_nbx(
      long endpoint, long buffer, long bytes, long remote, long key, long parameters);

  static native byte ucp_ep_rkey_unpack(long endpoint, byte[] packed, long[] key);

  static native void ucp_rkey_destroy(long key);

  /** JUCX's own call crashes the process when this fails. */
  static native byte ucp_mem_map(long context, long[] parameters, long[] memory);

  static native byte ucp_mem_unmap(long context, long memory);

  static native byte ucp_mem_query(long memory, long[] attributes);

  static native byte ucp_rkey_pack(long context, long memory, long[] key, long[] keyBytes);

  static native void ucp_rkey_buffer_release(long key);

  static native byte ucp_request_check_status(long request);

  static native void ucp_request_free(long request);

  /** JUCX's own call throws an exception for "busy". */
  static native byte ucp_worker_arm(long worker);

  static native byte ucp_worker_query(long worker, long[] attributes);

  static native void ucp_worker_release_address(long worker, long address);

  static native byte ucp_ep_query(long endpoint, long[] attributes);

  static native String ucs_status_string(byte status);
}
