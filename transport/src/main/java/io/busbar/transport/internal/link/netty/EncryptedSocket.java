package io.busbar.transport.internal.link.netty;

import io.busbar.memory.internal.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts a socket's bytes with the JDK's AES-256-GCM, since Spark's ciphers cannot leave Netty's
 * event loop. Its keys are new for each connection, and have come through Spark's cipher. Not
 * thread-safe.
 *
 * <pre>
 * record: | payload bytes (4) | encrypted payload | tag (16) |
 * </pre>
 *
 * <p>As in TLS 1.3, each direction has its own key, which is replaced by its hash at intervals, and
 * a record's nonce is its number. So a record that is changed, dropped or repeated fails its check.
 */
final class EncryptedSocket extends DetachedSocket {
  private static final int KEY_BYTES = 32;

  /** The key of the side that has connected, and then that of the side that has accepted. */
  static final int KEYS_BYTES = 2 * KEY_BYTES;

  private static final int MAX_PAYLOAD_BYTES = 32 << 10;
  private static final int TAG_BYTES = 16;
  private static final int NONCE_BYTES = 12;
  private static final int MAX_RECORD_BYTES = Integer.BYTES + MAX_PAYLOAD_BYTES + TAG_BYTES;

  /** At most 2 GiB, which is far within what GCM allows for a key. */
  static final int RECORDS_PER_KEY = 1 << 16;

  private final DetachedSocket socket;
  private final Direction sealing;
  private final Direction opening;

  // Each of these holds, between its position and its limit, the bytes that have yet to go on.
  private final ByteBuffer unsent = ByteBuffer.allocateDirect(MAX_RECORD_BYTES).limit(0);
  private final ByteBuffer received = ByteBuffer.allocateDirect(2 * MAX_RECORD_BYTES).limit(0);
  private final ByteBuffer unread = ByteBuffer.allocate(MAX_PAYLOAD_BYTES + TAG_BYTES).limit(0);

  /** The cipher is fastest on arrays. */
  private final byte[] scratch = new byte[MAX_PAYLOAD_BYTES + TAG_BYTES];

  EncryptedSocket(DetachedSocket socket, byte[] keys, boolean hasConnected) {
    this.socket = socket;
    byte[] first = Arrays.copyOf(keys, KEY_BYTES);
    byte[] second = Arrays.copyOfRange(keys, KEY_BYTES, KEYS_BYTES);
    sealing = new Direction(Cipher.ENCRYPT_MODE, hasConnected ? first : second);
    opening = new Direction(Cipher.DECRYPT_MODE, hasConnected ? second : first);
  }

  static byte[] newKeys() {
    byte[] keys = new byte[KEYS_BYTES];
    new SecureRandom().nextBytes(keys);
    return keys;
  }

  /**
   * Reports a record's last byte only once the kernel has all of it, so nothing waits for a flush.
   * The others are reported at once: a peer may not read before it has written as far.
   */
  @Override
  int write(long address, int maxBytes) throws IOException {
    int unreported = 1;
    if (maxBytes == 0) {
      return 0;
    } else if (!unsent.hasRemaining()) {
      unreported = Math.min(maxBytes, MAX_PAYLOAD_BYTES);
      RawMemory.copy(null, address, scratch, RawMemory.baseOf(scratch), unreported);
      int sealed = sealing.apply(scratch, unreported, scratch);
      unsent.clear().putInt(unreported).put(scratch, 0, sealed).flip();
    }
    int written = socket.write(RawMemory.addressOf(unsent) + unsent.position(), unsent.remaining());
    unsent.position(unsent.position() + written);
    return unsent.hasRemaining() ? unreported - 1 : unreported;
  }

  @Override
  int read(long address, int maxBytes) throws IOException {
    if (!unread.hasRemaining() && !openRecord()) {
      received.compact();
      int read =
          socket.read(RawMemory.addressOf(received) + received.position(), received.remaining());
      received.position(received.position() + Math.max(0, read)).flip();
      if (!openRecord()) {
        return Math.min(0, read);
      }
    }
    int bytes = Math.min(maxBytes, unread.remaining());
    byte[] plain = unread.array();
    RawMemory.copy(plain, RawMemory.baseOf(plain) + unread.position(), null, address, bytes);
    unread.position(unread.position() + bytes);
    return bytes;
  }

  @Override
  void close() throws IOException {
    socket.close();
  }

  /** Returns false if no whole record has arrived. */
  private boolean openRecord() throws IOException {
    if (received.remaining() < Integer.BYTES) {
      return false;
    }
    int bytes = received.getInt(received.position());
    if (bytes <= 0 || bytes > MAX_PAYLOAD_BYTES) {
      throw new IOException("an encrypted record claims to have " + bytes + " bytes");
    } else if (received.remaining() < Integer.BYTES + bytes + TAG_BYTES) {
      return false;
    }
    received.get(received.position() + Integer.BYTES, scratch, 0, bytes + TAG_BYTES);
    int opened = opening.apply(scratch, bytes + TAG_BYTES, unread.array());
    received.position(received.position() + Integer.BYTES + bytes + TAG_BYTES);
    unread.clear().limit(opened);
    return true;
  }

  /** The cipher of one direction. */
  private static final class Direction {
    private final int mode;
    private final Cipher cipher;
    private final ByteBuffer nonce = ByteBuffer.allocate(NONCE_BYTES);
    private SecretKeySpec key;
    private int records;

    Direction(int mode, byte[] key) {
      this.mode = mode;
      this.key = new SecretKeySpec(key, "AES");
      try {
        cipher = Cipher.getInstance("AES/GCM/NoPadding");
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException("This Java has no AES/GCM.", e);
      }
    }

    /** Encrypts or decrypts the next record, and returns the length of the output. */
    int apply(byte[] input, int bytes, byte[] output) throws IOException {
      try {
        if (records == RECORDS_PER_KEY) {
          key =
              new SecretKeySpec(
                  MessageDigest.getInstance("SHA-256").digest(key.getEncoded()), "AES");
          records = 0;
        }
        cipher.init(
            mode,
            key,
            new GCMParameterSpec(Byte.SIZE * TAG_BYTES, nonce.putInt(0, records).array()));
        int length = cipher.doFinal(input, 0, bytes, output);
        records++;
        return length;
      } catch (AEADBadTagException e) {
        throw new IOException("an encrypted record has been changed on its way", e);
      } catch (GeneralSecurityException e) {
        throw new IOException("the cipher has failed: " + e, e);
      }
    }
  }
}
