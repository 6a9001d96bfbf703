package io.busbar.shuffle.internal.format;

import java.io.DataInput;
import java.io.IOException;
import java.io.OutputStream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Splits blocks into {@link Frame}s, compresses, encrypts and checksums each, and writes them to a
 * stream in large batches.
 */
public final class FrameWriter {
  /** Is shown the uncompressed content of each frame, while that is in the CPU's cache. */
  public interface ContentListener {
    /** {@code lz4Bytes} is the content's size under LZ4, or -1 if that is not known. */
    void onContent(byte[] content, int offset, int length, int lz4Bytes) throws IOException;
  }

  private final OutputStream out;
  private final byte[] buffer;
  private final @Nullable Encryption encryption;
  private final FrameCodec codec;
  private final ContentListener listener;
  private final byte[] compressed;
  private final CRC32C crc = new CRC32C();

  private ZstdFrameStream.@Nullable Writer chain;
  private long flushedBytes;
  private int frameStart;
  private int contentBytes;
  private int partition;
  private int index;

  /** Borrows {@code buffer}, which must hold several frames. */
  public FrameWriter(
      OutputStream out,
      byte[] buffer,
      FrameCodec codec,
      @Nullable Encryption encryption,
      ContentListener listener) {
    this.listener = listener;
    this.out = out;
    this.buffer = buffer;
    this.encryption = encryption;
    this.codec = codec;
    compressed = new byte[codec.equals(FrameCodec.NONE) ? 0 : FrameCodec.MAX_COMPRESSED_BYTES];
  }

  /** Starts a block, or resumes a suspended one. {@code frames} is the index of its next frame. */
  public void begin(int blockPartition, int frames) {
    partition = blockPartition;
    index = frames;
  }

  public void write(byte[] content, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      if (contentBytes == Frame.MAX_CONTENT_BYTES) {
        finishFrame(0, 0);
      }
      int step = Math.min(length - done, Frame.MAX_CONTENT_BYTES - contentBytes);
      System.arraycopy(
          content, offset + done, buffer, frameStart + Frame.HEADER_BYTES + contentBytes, step);
      contentBytes += step;
      done += step;
    }
  }

  /** Ends the current frame but not the block, and returns the index of the block's next frame. */
  public int suspend() throws IOException {
    finishFrame(0, 0);
    endChain();
    return index;
  }

  /** Finishes the block. */
  public void end(long records) throws IOException {
    finishFrame(Frame.LAST, (int) records);
    endChain();
  }

  /** Copies frames that were made earlier. Call it between frames. */
  public void copy(DataInput frames, long bytes) throws IOException {
    for (long left = bytes; left > 0; ) {
      int step = (int) Math.min(left, buffer.length - frameStart);
      frames.readFully(buffer, frameStart, step);
      left -= step;
      advance(step);
    }
  }

  /** Copies finished frames from an array: at most {@link Frame#MAX_BYTES} bytes. */
  public void copy(byte[] frames, int offset, int bytes) throws IOException {
    System.arraycopy(frames, offset, buffer, frameStart, bytes);
    advance(bytes);
  }

  /** Returns the bytes of all finished frames. */
  public long position() {
    return flushedBytes + frameStart;
  }

  /** Writes all finished frames to the stream. Call it between frames. */
  public void flush() throws IOException {
    out.write(buffer, 0, frameStart);
    flushedBytes += frameStart;
    frameStart = 0;
  }

  private void finishFrame(int flags, int records) throws IOException {
    int payload = frameStart + Frame.HEADER_BYTES;
    int length = contentBytes;
    int allFlags = flags;
    boolean continuesChain = chain != null;
    int compressedBytes = compressed.length == 0 ? -1 : compress(payload, length);
    if (index >= 0 && length > 0) {
      listener.onContent(buffer, payload, length, codec.flag() == Frame.LZ4 ? compressedBytes : -1);
    }
    if (compressedBytes >= 0 && compressedBytes < length) {
      System.arraycopy(compressed, 0, buffer, payload, compressedBytes);
      length = compressedBytes;
      allFlags |=
          codec.flag() | (continuesChain ? Frame.CHAINED : chain != null ? Frame.STARTS_CHAIN : 0);
    } else {
      endChain(); // Stored uncompressed, so the reader's Zstandard stream will not see it.
    }
    if (encryption != null) {
      byte[] ciphertext = encryption.encrypt(buffer, payload, length);
      System.arraycopy(ciphertext, 0, buffer, payload, ciphertext.length);
      length = ciphertext.length;
    }
    Frame.writeHeader(buffer, frameStart, allFlags, length, partition, index++, records, crc);
    contentBytes = 0;
    advance(Frame.HEADER_BYTES + length);
  }

  private int compress(int payload, int length) throws IOException {
    if (chain == null && codec.flag() == Frame.ZSTD && length == Frame.MAX_CONTENT_BYTES) {
      chain = new ZstdFrameStream.Writer(codec.level());
    }
    return chain == null
        ? codec.compress(buffer, payload, length, compressed)
        : chain.compress(buffer, payload, length, compressed);
  }

  private void endChain() throws IOException {
    if (chain != null) {
      chain.close();
      chain = null;
    }
  }

  private void advance(int bytes) throws IOException {
    frameStart += bytes;
    if (buffer.length - frameStart < Frame.MAX_BYTES) {
      flush();
    }
  }
}
