package io.busbar.shuffle.internal.format;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.function.UnaryOperator;

/** Spark's I/O encryption, applied to one frame's payload at a time. */
public record Encryption(
    UnaryOperator<OutputStream> encryptor, UnaryOperator<InputStream> decryptor) {
  byte[] encrypt(byte[] plaintext, int offset, int length) throws IOException {
    var ciphertext = new ByteArrayOutputStream(length + Frame.MAX_CIPHER_BYTES);
    try (OutputStream out = encryptor.apply(ciphertext)) {
      out.write(plaintext, offset, length);
    }
    if (ciphertext.size() > length + Frame.MAX_CIPHER_BYTES) {
      throw new IOException(
          "This cipher adds "
              + (ciphertext.size() - length)
              + " bytes to a frame, more than Busbar has room for."
              + " Set spark.busbar.shuffle.enabled=false.");
    }
    return ciphertext.toByteArray();
  }

  /** Returns the length of the clear text. */
  int decrypt(byte[] ciphertext, int length, byte[] into, int offset) throws IOException {
    try (InputStream in = decryptor.apply(new ByteArrayInputStream(ciphertext, 0, length))) {
      return in.readNBytes(into, offset, Frame.MAX_CONTENT_BYTES);
    }
  }
}
